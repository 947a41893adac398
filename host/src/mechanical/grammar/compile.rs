//! Fills the shared shapes with each language's words.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{self, Index, Trigger};
use super::notation::{Definition, File, Shape, expand, split};
use super::outline::{COMMON, Need, Outline};
use super::{Grammar, Language, Node, NodeId, Pattern};
use crate::mechanical::read::{Classes, Lexicon, TermId};
use crate::mechanical::rules::{MARKUP, RuleId, SHAPES};
use crate::mechanical::{Phrase, Severity};

/// About how many terms a language has, so that tables are sized once.
const TERMS_PER_LANGUAGE: usize = 1150;

/// Likewise, the nodes of its patterns.
const NODES_PER_LANGUAGE: usize = 450;

/// Classes without a name take the bits below this in turn, and named classes the others.
const FIRST_NAMED_BIT: u32 = 36;

/// How much more often than its length suggests a term turns up if two languages have it: it is
/// then most likely a common word of English.
const BORROWED: f32 = 256.0;

pub fn compile(languages: &[&'static str], phrases: &[Phrase]) -> Grammar {
    let [terms, nodes] =
        [TERMS_PER_LANGUAGE, NODES_PER_LANGUAGE].map(|each| each * languages.len());
    let mut compiler = Compiler {
        grammar: Grammar {
            lexicon: Lexicon::with_capacity(terms),
            members: FxHashSet::with_capacity_and_hasher(terms, Default::default()),
            nodes: Vec::with_capacity(nodes),
            needs: Vec::with_capacity(nodes),
            patterns: Vec::new(),
            index: Index::default(),
        },
        outlines: Vec::with_capacity(nodes),
        definitions: FxHashMap::default(),
        compiled: FxHashMap::default(),
        classes: Vec::new(),
        named_bits: FxHashMap::default(),
        bits_taken: (0, 0),
        first_own_term: 0,
    };
    let shapes = File::parse(SHAPES);
    if let Some(&(_, Definition::Patterns(names))) =
        shapes.definitions.iter().find(|(name, _)| *name == "common")
    {
        compiler.named_bits.extend(names.split('/').map(|name| (name.trim(), COMMON)));
    }
    for &source in languages {
        compiler.add_files(&[&shapes, &File::parse(source)], Some(source));
    }
    compiler.add_files(&[&File::parse(MARKUP)], None);
    compiler.add_phrases(phrases);
    compiler.grammar
}

/// Wherever a node is optional here, `None` is one that can never match, for want of words.
struct Compiler {
    grammar: Grammar,
    /// Of each node.
    outlines: Vec<Outline>,
    /// The names of the language at hand, what they compile to, and its classes with their terms.
    definitions: FxHashMap<&'static str, Definition>,
    compiled: FxHashMap<&'static str, Option<NodeId>>,
    classes: Vec<(Classes, Vec<TermId>)>,
    /// Classes of one name share a bit in all languages, which keeps the bits telling.
    named_bits: FxHashMap<&'static str, Classes>,
    bits_taken: (u32, u32),
    /// Terms below this are from earlier languages.
    first_own_term: TermId,
}

impl Compiler {
    /// Adds the shapes of `files`, of which a later one's definitions replace an earlier one's.
    fn add_files(&mut self, files: &[&File], source: Option<&'static str>) {
        let first_pattern = self.grammar.patterns.len();
        self.first_own_term = self.grammar.lexicon.next_id();
        self.compiled.clear();
        self.definitions.clear();
        self.definitions.extend(files.iter().flat_map(|file| file.definitions.iter().copied()));
        // Every language borrows from English, the first, so "do not" must count in all of them.
        let english = self.grammar.patterns.first().and_then(|pattern| pattern.language);
        let mut context = |name, borrowed: fn(Language) -> Option<NodeId>| {
            let own = self.item(name);
            self.choice(vec![own, english.and_then(borrowed)])
        };
        let language = source.map(|source| Language {
            source,
            negation: context("negation", |english| english.negation),
            negation_after: context("negation-after", |english| english.negation_after),
            reported: context("reported", |english| english.reported),
            example: context("example", |english| english.example),
        });
        for &Shape { rule, severity, pattern } in files.iter().flat_map(|file| &file.shapes) {
            if let Some(node) = self.sequence(pattern) {
                self.add_pattern(rule, severity, node, language, pattern.contains(" .."));
            }
        }
        index::add(&mut self.grammar, first_pattern, std::mem::take(&mut self.classes));
        let unused = |(name, _): &&(&str, _)| !self.compiled.contains_key(name);
        let own = &files[files.len() - 1].definitions;
        debug_assert_eq!(own.iter().find(unused).map(|(name, _)| name), None, "unused name");
    }

    fn add_phrases(&mut self, phrases: &[Phrase]) {
        let first_pattern = self.grammar.patterns.len();
        for severity in [Severity::Flag, Severity::Warn] {
            let phrases = phrases.iter().filter(|phrase| phrase.severity == severity);
            let node = self.class(None, |add| phrases.for_each(|phrase| add(&phrase.text)));
            if let Some(node) = node {
                self.add_pattern(RuleId::of("custom"), severity, node, None, true);
            }
        }
        index::add(&mut self.grammar, first_pattern, std::mem::take(&mut self.classes));
    }

    fn add_pattern(
        &mut self,
        rule: RuleId,
        severity: Severity,
        node: NodeId,
        language: Option<Language>,
        crosses_sentences: bool,
    ) {
        let trigger = Trigger::of(&self.outlines[node.0 as usize]);
        let pattern = Pattern { trigger, rule, severity, node, language, crosses_sentences };
        self.grammar.patterns.push(pattern);
    }

    fn push(&mut self, node: Node) -> NodeId {
        let outline = Outline::of(&node, &self.outlines);
        self.outlines.push(outline);
        self.grammar
            .needs
            .push(outline.needs.map(|need| if need.exists() { need.classes } else { COMMON }));
        self.grammar.nodes.push(node);
        NodeId(self.grammar.nodes.len() as u32 - 1)
    }

    /// Joins `parts` with `join`, unless there are too few to need it.
    fn group(&mut self, parts: Vec<NodeId>, join: fn(Vec<NodeId>) -> Node) -> NodeId {
        if let [only] = parts[..] { only } else { self.push(join(parts)) }
    }

    fn choice(&mut self, options: Vec<Option<NodeId>>) -> Option<NodeId> {
        let options: Vec<_> = options.into_iter().flatten().collect();
        (!options.is_empty()).then(|| self.group(options, Node::Choice))
    }

    fn sequence(&mut self, pattern: &'static str) -> Option<NodeId> {
        let items = split(pattern, |byte| byte.is_ascii_whitespace());
        let parts: Vec<_> = items.into_iter().map(|item| self.item(item)).collect();
        Some(self.group(parts.into_iter().collect::<Option<_>>()?, Node::Sequence))
    }

    fn item(&mut self, item: &'static str) -> Option<NodeId> {
        if let Some(&known) = self.compiled.get(item) {
            return known;
        }
        let node = self.new_item(item);
        self.compiled.insert(item, node);
        node
    }

    fn new_item(&mut self, item: &'static str) -> Option<NodeId> {
        let count =
            |digits: &str| digits.parse().unwrap_or_else(|_| panic!("`{item}` lacks a count"));
        let (head, tail) = (|| &item[..item.len() - 1], || &item[1..]);
        let node = match item.as_bytes() {
            b"^" => Node::LineStart,
            b"$" => Node::ClauseEdge,
            [b'~', ..] => Node::Skip { letters: count(tail()), barrier: self.item("barrier") },
            [b'.', b'.', ..] => Node::Leap { letters: count(&item[2..]) },
            [b'!', ..] => self.around(tail(), Node::NotBefore),
            [b'<', ..] => self.around(tail(), Node::NotAfter),
            [.., b'?'] => self.around(head(), Node::Optional),
            [.., b'*'] => self.around(head(), Node::Repeat),
            _ => return self.operand(item),
        };
        Some(self.push(node))
    }

    /// Applies an operator that matches nothing, and so succeeds, where `inner` has no words.
    fn around(&mut self, inner: &'static str, operator: fn(NodeId) -> Node) -> Node {
        self.item(inner).map_or(Node::Sequence(Vec::new()), operator)
    }

    fn operand(&mut self, item: &'static str) -> Option<NodeId> {
        let options = split(item, |byte| byte == b'|');
        if options.len() > 1 {
            let options = options.into_iter().map(|option| self.item(option)).collect();
            return self.choice(options);
        }
        match (item.as_bytes(), self.definitions.get(item).copied()) {
            ([b'"', .., b'"'], _) => Some(self.push(Node::Marks(&item[1..item.len() - 1]))),
            ([b'{', .., b'}'], _) => self.class(None, |add| expand(&item[1..item.len() - 1], add)),
            (_, Some(Definition::Terms(terms))) => self.class(Some(item), |add| expand(terms, add)),
            (_, Some(Definition::Patterns(patterns))) => {
                let patterns = split(patterns, |byte| byte == b'/');
                let options = patterns.into_iter().map(|pattern| self.sequence(pattern)).collect();
                self.choice(options)
            }
            (_, None) => panic!("`{item}` is not defined"),
        }
    }

    /// The class of the terms that `list` passes to its argument.
    fn class(
        &mut self,
        name: Option<&'static str>,
        list: impl FnOnce(&mut dyn FnMut(&str)),
    ) -> Option<NodeId> {
        let (node, bit) = (NodeId(self.grammar.nodes.len() as u32), self.bit(name));
        let (mut terms, mut frequency) = (Vec::new(), 0.0);
        let Grammar { lexicon, members, .. } = &mut self.grammar;
        list(&mut |text| {
            let term = lexicon.add(text);
            lexicon.term_mut(term).classes |= bit;
            members.insert((node, term));
            terms.push(term);
            frequency += Need::frequency_of(text.len())
                * if term < self.first_own_term { BORROWED } else { 1.0 };
        });
        (!terms.is_empty()).then(|| {
            self.classes.push((bit, terms));
            self.push(Node::Class { bit, frequency })
        })
    }

    fn bit(&mut self, name: Option<&'static str>) -> Classes {
        let take = |taken: &mut u32, first: u32, end: u32| {
            *taken += 1;
            1 << (first + *taken % (end - first))
        };
        let (unnamed, named) = &mut self.bits_taken;
        match name {
            None => take(unnamed, 1, FIRST_NAMED_BIT),
            Some(name) => *self
                .named_bits
                .entry(name)
                .or_insert_with(|| take(named, FIRST_NAMED_BIT, Classes::BITS)),
        }
    }
}
