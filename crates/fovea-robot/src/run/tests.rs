use std::cell::RefCell;

use anyhow::bail;
use fovea_net::{Device, Model, Net};
use fovea_track::search::Policy;
use fovea_track::target::Target;

use super::*;
use crate::sim::{ClosedLoop, World};

fn demo<'a>(commander: &Commander) -> (Run<'a>, ClosedLoop) {
    let (net, world) = (Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap()), World::demo().unwrap());
    let (target, rig) = (Target::resolve("animal", net.metadata()).unwrap(), world.setup().calibrated());
    let perception = Perception::new(net, target, rig, Policy::default()).unwrap();
    (Run::new(perception, commander.clone()), ClosedLoop::new(world, rig))
}

fn describe(event: Event) -> String {
    match event {
        Event::Frame(moment) => format!("{} {}", moment.frame, moment.target),
        other => format!("{other:?}"),
    }
}

#[test]
fn a_program_changes_the_target_and_ends_the_run_by_commands() {
    let (commander, seen) = (Commander::default(), RefCell::new(Vec::new()));
    let cat =
        || Command::Target(Box::new(Target::resolve("cat", Model::builtin().unwrap().metadata()).unwrap().into()));
    let (mut run, platform) = demo(&commander);
    run.add_sink(|event: Event| {
        seen.borrow_mut().push(describe(event));
        match seen.borrow().len() {
            2 => commander.send(cat()),
            3 => commander.send(Command::End),
            _ => Ok(()),
        }
    });
    run.track(platform).unwrap();
    assert_eq!(seen.take(), ["0 animal", "1 animal", "2 cat", "State(Ending)", "State(Ended)"]);
    assert_eq!(commander.send(cat()).unwrap_err().to_string(), "the run has ended");
}

#[test]
fn one_sinks_warning_and_its_failure_reach_the_others() {
    struct Failing;
    impl Sink for Failing {
        fn take(&mut self, event: Event) -> Result<()> {
            if matches!(event, Event::Frame(moment) if moment.frame == 1) { bail!("broken") } else { Ok(()) }
        }

        fn warning(&self) -> Option<&str> {
            Some("full")
        }
    }
    let mut seen = Vec::new();
    let (mut run, platform) = demo(&Commander::default());
    run.add_sink(Failing);
    run.add_sink(|event: Event| {
        seen.push(describe(event));
        Ok(())
    });
    assert_eq!(run.track(platform).unwrap_err().to_string(), "broken");
    let failed = r#"State(Failed { error: "broken" })"#;
    assert_eq!(seen, ["0 animal", r#"Warnings(["full"])"#, "1 animal", "State(Ending)", failed]);
}
