//! Fills the shared shapes with each language's words, and indexes the result by first word.

use rustc_hash::FxHashMap;

use super::notation::{Definition, File, Shape, expand, split};
use super::terms::{State, Terms};
use super::{Grammar, Language, Node, NodeId, Opening, Pattern};
use crate::mechanical::read::{Classes, Letters, WordId};
use crate::mechanical::rules::{MARKUP, RuleId, SHAPES};
use crate::mechanical::{Phrase, Severity};

/// About how many words a language has, so that tables are sized once.
const WORDS_PER_LANGUAGE: usize = 880;

pub fn compile(languages: &[&'static str], phrases: &[Phrase]) -> Grammar {
    let terms = Terms::with_capacity(languages.len() * WORDS_PER_LANGUAGE);
    let mut compiler = Compiler {
        grammar: Grammar { terms, nodes: Vec::new(), patterns: Vec::new(), openings: Vec::new() },
        definitions: FxHashMap::default(),
        compiled: FxHashMap::default(),
        bits: FxHashMap::default(),
        first_words: FxHashMap::default(),
    };
    let shapes = File::parse(SHAPES);
    for &source in languages {
        compiler.add_files(&[&shapes, &File::parse(source)], Some(source));
    }
    compiler.add_files(&[&File::parse(MARKUP)], None);
    for severity in [Severity::Flag, Severity::Warn] {
        compiler.add_phrases(phrases, severity);
    }
    compiler.grammar
}

/// Wherever a node is optional here, `None` is one that can never match, for want of words.
struct Compiler {
    grammar: Grammar,
    /// The names of the language at hand.
    definitions: FxHashMap<&'static str, Definition>,
    compiled: FxHashMap<&'static str, Option<NodeId>>,
    /// Classes of one name share a bit in all languages, which keeps the bits telling.
    bits: FxHashMap<&'static str, Classes>,
    first_words: FxHashMap<State, Vec<WordId>>,
}

impl Compiler {
    /// Adds the shapes of `files`, of which a later one's definitions replace an earlier one's.
    fn add_files(&mut self, files: &[&File], source: Option<&'static str>) {
        self.compiled.clear();
        self.definitions.clear();
        self.definitions.extend(files.iter().flat_map(|file| file.definitions.iter().copied()));
        let language = source.map(|source| Language {
            source,
            negation: self.item("negation"),
            negation_after: self.item("negation-after"),
            reported: self.item("reported"),
            example: self.item("example"),
        });
        for &Shape { rule, severity, pattern } in files.iter().flat_map(|file| &file.shapes) {
            if let Some(node) = self.sequence(pattern) {
                self.add_pattern(rule, severity, node, language, pattern.contains(" .."));
            }
        }
        let unused = |(name, _): &&(&str, _)| !self.compiled.contains_key(name);
        let own = &files[files.len() - 1].definitions;
        debug_assert_eq!(own.iter().find(unused).map(|(name, _)| name), None, "unused name");
    }

    fn add_phrases(&mut self, phrases: &[Phrase], severity: Severity) {
        let (root, class) = (self.grammar.terms.new_class(), self.bit("custom"));
        let mut first_words = Vec::new();
        for phrase in phrases.iter().filter(|phrase| phrase.severity == severity) {
            let mut letters = Letters::new(&phrase.text);
            letters.advance();
            let spans =
                letters.cuts().windows(2).map(|cut| letters.span(cut[0].into()..cut[1].into()));
            first_words.extend(self.grammar.terms.add(
                root,
                class,
                spans.map(|span| &phrase.text[span]),
            ));
        }
        let node = self.class_node(root, class, first_words);
        self.add_pattern(RuleId::of("custom"), severity, node, None, true);
    }

    fn add_pattern(
        &mut self,
        rule: RuleId,
        severity: Severity,
        node: NodeId,
        language: Option<Language>,
        crosses_sentences: bool,
    ) {
        let Grammar { terms, nodes, patterns, openings } = &mut self.grammar;
        let mut roots = Vec::new();
        assert!(super::outline::first_classes(nodes, node, &mut roots), "a shape needs a word");
        let pattern = patterns.len() as u32;
        let mut links = FxHashMap::default();
        for &word in roots.iter().flat_map(|root| &self.first_words[root]) {
            let starts = &mut terms.lexicon.word_mut(word).starts;
            if starts.is_none_or(|head| openings[head as usize].pattern != pattern) {
                *starts = Some(*links.entry(*starts).or_insert_with(|| {
                    openings.push(Opening { pattern, next: *starts });
                    openings.len() as u32 - 1
                }));
            }
        }
        let needs = super::outline::needs(nodes, node);
        patterns.push(Pattern { needs, rule, severity, node, language, crosses_sentences });
    }

    fn push(&mut self, node: Node) -> NodeId {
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
            ([b'{', .., b'}'], _) => self.class(item, &item[1..item.len() - 1]),
            (_, Some(Definition::Terms(terms))) => self.class(item, terms),
            (_, Some(Definition::Patterns(patterns))) => {
                let patterns = split(patterns, |byte| byte == b'/');
                let options = patterns.into_iter().map(|pattern| self.sequence(pattern)).collect();
                self.choice(options)
            }
            (_, None) => panic!("`{item}` is not defined"),
        }
    }

    fn class(&mut self, name: &'static str, terms: &str) -> Option<NodeId> {
        if terms.trim().is_empty() {
            return None;
        }
        let (root, class) = (self.grammar.terms.new_class(), self.bit(name));
        let (mut first_words, mut form) = (Vec::new(), String::new());
        for term in terms.split(',') {
            expand(&mut form, term, &mut |form| {
                first_words.extend(self.grammar.terms.add(
                    root,
                    class,
                    form.split_ascii_whitespace(),
                ));
            });
        }
        Some(self.class_node(root, class, first_words))
    }

    fn class_node(&mut self, root: State, class: Classes, mut first_words: Vec<WordId>) -> NodeId {
        first_words.dedup();
        self.first_words.insert(root, first_words);
        self.push(Node::Class { root, class })
    }

    fn bit(&mut self, name: &'static str) -> Classes {
        let next = self.bits.len() as u32 % Classes::BITS;
        *self.bits.entry(name).or_insert(1 << next)
    }
}
