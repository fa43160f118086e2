//! Everything that an expression can ask of the world.

use crate::Value;

/// The scope that an expression runs in. What an implementation leaves out is unavailable there.
pub trait Context {
    fn pipeline(&self) -> Result<Value, String> {
        Err("pipeline() is only available inside a pipeline".to_owned())
    }

    fn variable(&self, _name: &str) -> Result<Value, String> {
        Err("variables() is only available inside a pipeline".to_owned())
    }

    fn activity(&self, _name: &str) -> Result<Value, String> {
        Err("activity() is only available inside a pipeline".to_owned())
    }

    fn item(&self) -> Result<Value, String> {
        Err("item() is only available inside a ForEach or a Filter's condition".to_owned())
    }

    fn dataset(&self) -> Result<Value, String> {
        Err("dataset() is only available inside a dataset".to_owned())
    }

    fn linked_service(&self) -> Result<Value, String> {
        Err("linkedService() is only available inside a linked service".to_owned())
    }

    fn trigger(&self) -> Result<Value, String> {
        Err("trigger() is only available inside a trigger".to_owned())
    }

    fn trigger_body(&self) -> Result<Value, String> {
        Err("triggerBody() is only available inside an event trigger".to_owned())
    }

    /// The only clock that expressions read.
    fn now(&self) -> jiff::Timestamp;

    /// The only source of randomness, for `guid` and `rand`.
    fn random(&self) -> u64;
}
