//! The local classifier alone: answers each line of stdin, a `classify` request, on stdout.

#[expect(dead_code, reason = "only answering is timed")]
#[path = "../../../host/src/guard/local/mod.rs"]
mod local;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: bench-classifier MODEL_DIR")?;
    let classifier = local::Classifier::open(folder.as_ref(), "bench", None);
    for request in std::io::stdin().lines() {
        println!("{}", String::from_utf8(classifier.answer(request?.as_bytes()).await?)?);
    }
    Ok(())
}
