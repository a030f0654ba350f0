//! A target, with what it was taught from.

use std::sync::Arc;

use anyhow::Result;
use fovea_net::Net;

use super::Lesson;
use crate::target::Target;

/// What a robot looks for: a target and, if it was taught, the lesson that a log needs to learn it again.
#[derive(Clone, Debug)]
pub struct ResolvedTarget {
    pub target: Target,
    pub lesson: Option<Arc<Lesson>>,
}

impl ResolvedTarget {
    pub fn learn(net: &Net, lesson: Lesson) -> Result<Self> {
        Ok(Self { target: lesson.learn(net)?, lesson: Some(Arc::new(lesson)) })
    }
}

impl From<Target> for ResolvedTarget {
    fn from(target: Target) -> Self {
        Self { target, lesson: None }
    }
}
