//! Requests and replies of the OpenAI-style chat API, which vLLM, llama.cpp, SGLang, Ollama and
//! LiteLLM all serve.

mod reply;
mod request;

pub use reply::{Answer, Candidate, read_answer, read_first_token, reply_saying};
pub use request::Request;

/// Where chat requests go, under a `base_url` that ends in `/v1`.
pub const PATH: &str = "chat/completions";
