//! What OpenAI's two wires share.

use serde_json::{Value, json};

use super::error::{ApiError, ErrorKind};
use super::traits::Provider;

pub struct OpenAi;

impl Provider for OpenAi {
    fn api_error(&self, error_kind: ErrorKind) -> ApiError {
        let (status, message) = match error_kind {
            ErrorKind::RateLimit => {
                (429, "Rate limit reached for requests. Please try again in 1s.")
            }
            ErrorKind::Server => (500, "The server had an error while processing your request."),
            ErrorKind::Overloaded => {
                (503, "Our servers are currently overloaded. Please try again later.")
            }
            ErrorKind::ContextOverflow => {
                (400, "Your input exceeds the context window of this model.")
            }
        };
        ApiError::of(error_kind, status, message)
    }

    fn error_body(&self, api_error: &ApiError) -> Value {
        json!({"error": error(api_error)})
    }

    fn token_count(&self, tokens: usize) -> Value {
        json!({"object": "response.input_tokens", "input_tokens": tokens})
    }

    fn model_list(&self, names: &[&str]) -> Value {
        let model =
            |name| json!({"id": name, "object": "model", "created": 0, "owned_by": "probehost"});
        json!({"object": "list", "data": Vec::from_iter(names.iter().map(model))})
    }
}

pub fn error(ApiError { status, message, error_kind }: &ApiError) -> Value {
    let (kind, code) = match (error_kind, status.as_u16()) {
        (Some(ErrorKind::ContextOverflow), _) => {
            ("invalid_request_error", Some("context_length_exceeded"))
        }
        (Some(ErrorKind::Overloaded), _) => {
            ("service_unavailable_error", Some("server_is_overloaded"))
        }
        (_, 401) => ("invalid_request_error", Some("invalid_api_key")),
        (_, 429) => ("requests", Some("rate_limit_exceeded")),
        (_, 500..) => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"message": message, "type": kind, "param": null, "code": code})
}

pub fn is_json_format(format: &Value) -> bool {
    format["type"] == "json_schema" || format["type"] == "json_object"
}
