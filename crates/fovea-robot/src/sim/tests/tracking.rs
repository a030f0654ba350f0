//! The whole loop, with the net finding the target.

use std::sync::{Arc, LazyLock};

use fovea_core::geometry::{AngularRate, Limits, Pixel, Pose, Scale, Time};
use fovea_net::{Device, Model, Net};
use fovea_track::gaze::*;
use fovea_track::search::Policy;
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};

use super::setup;
use crate::sim::{Base, ClosedLoop, FRAME_PERIOD, Path, Poster, Setup, World};

pub(super) static NET: LazyLock<Arc<Net>> =
    LazyLock::new(|| Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap()));

fn asset(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../assets").join(name)
}

fn poster(name: &str, width: f64) -> Poster {
    Poster::new(&fovea_io::photo::open(&asset(name)).unwrap(), width)
}

pub(super) fn cat(width: f64, pan: f64, tilt: f64, rate: f64) -> Poster {
    poster("cat.jpg", width).along(Path {
        start: Pose::new(pan, tilt),
        rate: AngularRate::new(rate, 0.0),
        ..Path::default()
    })
}

pub(super) fn landscape() -> Poster {
    static LANDSCAPE: LazyLock<Poster> = LazyLock::new(|| poster("mountains.jpg", 140.0));
    LANDSCAPE.clone()
}

/// The tracker in a world.
pub(super) struct Run {
    pub closed: ClosedLoop,
    pub tracker: Tracker,
}

impl Run {
    fn new(target: &str, setup: Setup, believed: Rig, posters: Vec<Poster>) -> Self {
        let target = Target::resolve(target, NET.metadata()).unwrap();
        let tracker = Tracker::new(Arc::clone(&NET), target, believed, &Policy::default()).unwrap();
        Self { closed: ClosedLoop::new(World::new(setup, posters), believed), tracker }
    }

    pub fn animal(posters: Vec<Poster>) -> Self {
        Self::new("animal", setup(), setup().calibrated(), posters)
    }

    pub fn step(&mut self) -> Decision {
        self.closed.step(&mut self.tracker).unwrap()
    }

    pub fn skip(&mut self, seconds: f64) {
        (0..(seconds / FRAME_PERIOD).round() as usize).for_each(|_| drop(self.step()));
    }

    /// Asserts that each frame is tracked with the axis on a poster. Returns the head's poses.
    #[track_caller]
    pub fn stays_on(&mut self, poster: usize, seconds: f64) -> Vec<Pose> {
        let mut poses = Vec::new();
        for _ in 0..(seconds / FRAME_PERIOD).round() as usize {
            let (decision, world) = (self.step(), &self.closed.world);
            let (poster, now) = (&world.posters[poster], world.now());
            let place = poster.place(world.axis(), now).unwrap_or(Pixel::new(-1.0, -1.0));
            assert!(
                decision.state == State::Tracking && poster.size().bounds().contains(place),
                "{now:?} {place:?} {decision:?}"
            );
            poses.push(world.pose());
        }
        poses
    }
}

#[test]
fn the_heads_own_saccade_does_not_lose_the_target() {
    let mut run = Run::animal(vec![landscape(), cat(10.0, 24.0, -15.0, 0.0)]);
    run.skip(0.2);
    let decisions: Vec<_> = (0..30).map(|_| run.step()).collect();
    assert!(decisions.iter().all(|decision| decision.state == State::Tracking));
    assert!(decisions.iter().all(|decision| decision.followed == Some(1)));
    run.stays_on(1, 0.3);
}

#[test]
fn a_near_target_does_not_make_the_head_oscillate() {
    let mut run = Run::animal(vec![cat(70.0, 8.0, 0.0, 0.0)]);
    run.skip(2.0);
    let poses = run.stays_on(0, 2.0);
    assert!(poses.iter().all(|&pose| (pose - poses[0]).magnitude() < 3.0), "{poses:.1?}");
}

#[test]
fn a_still_target_leaves_the_servos_still() {
    for width in [10.0, 40.0] {
        let mut run = Run::animal(vec![landscape(), cat(width, 8.0, -4.0, 0.0)]);
        run.skip(3.0);
        let poses = run.stays_on(1, 3.0);
        assert!(poses.iter().all(|&pose| (pose - poses[0]).magnitude() < 0.01), "{width}°: {poses:.2?}");
        run.closed.world.posters[1].path.start.pan += 0.3 * width;
        run.skip(1.0);
        assert!(run.closed.world.pose().pan - poses[0].pan > 0.2 * width, "{width}°");
    }
}

#[test]
fn a_gentle_head_gets_there_slowly() {
    let mut run = Run::animal(vec![landscape(), cat(12.0, 22.0, 0.0, 0.0)]);
    run.tracker = run.tracker.with_framing(Framing { gentle: true, ..Framing::default() }).unwrap();
    let pans: Vec<_> = (0..60).map(|_| (run.step(), run.closed.world.pose().pan).1).collect();
    let fastest = pans.windows(4).map(|pans| (pans[3] - pans[0]).abs() / (3.0 * FRAME_PERIOD)).fold(0.0, f64::max);
    assert!((15.0..40.0).contains(&fastest), "{pans:.1?}");
    run.stays_on(1, 0.3);
}

#[test]
fn it_stays_on_its_target_when_others_appear_and_pass_behind_it() {
    let mut run = Run::animal(vec![landscape(), cat(11.0, -6.0, 3.0, 4.0)]);
    run.skip(0.8);
    run.closed.world.posters.insert(1, cat(22.0, 20.0, -8.0, 0.0));
    run.stays_on(2, 0.5);
    let passing = Path { start: Pose::new(50.0, -6.0), rate: AngularRate::new(-20.0, 0.0), ..Path::default() };
    run.closed.world.posters[1] = poster("dogs.jpg", 50.0).along(passing);
    run.stays_on(2, 3.0);
}

#[test]
fn a_target_with_no_trained_map_is_pursued_by_its_appearance() {
    let mut run = Run::new("feline", setup(), setup().calibrated(), vec![landscape(), cat(22.0, -10.0, 5.0, 12.0)]);
    let classes = run.tracker.target().kind().unwrap().classes.clone();
    run.tracker.restart(Target::new("feline", fovea_track::detector::ClassDetector { classes, group: None }));
    run.skip(1.0);
    run.stays_on(1, 2.0);
}

#[test]
fn a_taught_target_is_picked_out_from_other_animals_and_pursued() {
    let cat_photo = fovea_io::photo::open(&asset("cat.jpg")).unwrap();
    let example = Example::take(&NET, &cat_photo, None, None, Role::Target).unwrap();
    let mut run = Run::animal(vec![landscape(), poster("dogs.jpg", 30.0)]);
    run.tracker.restart(teach::learn(&NET, "tom", &[example]).unwrap());
    assert!((0..6).all(|_| run.step().state == State::Searching), "the dogs are not the cat");
    run.closed.world.posters.push(cat(16.0, -22.0, 0.0, 8.0));
    run.skip(1.5);
    run.stays_on(2, 2.0);
}

#[test]
fn of_two_spaniels_it_follows_the_one_that_was_pointed_at() {
    for (width, head) in [20.0, 30.0].into_iter().flat_map(|width| [(width, (330.0, 375.0)), (width, (455.0, 630.0))]) {
        let (head, mut run) = (Pixel::new(head.0, head.1), Run::animal(vec![landscape(), poster("dogs.jpg", width)]));
        let picture = run.closed.sight().unwrap().picture;
        let world = &run.closed.world;
        let view = setup().rig.view(picture.size(), world.pose());
        let miss =
            |at: &Pixel| world.posters[1].place(view.direction(*at), world.now()).map_or(1e9, |it| it.distance(head));
        let places = (0..160).flat_map(|x| (0..120).map(move |y| Pixel::new(4.0 * x as f32, 4.0 * y as f32)));
        let tap = places.min_by(|a, b| miss(a).total_cmp(&miss(b)));
        let example = Example::take(&NET, &picture, tap, Some(1.2 * width as f32), Role::Target).unwrap();
        run.tracker.restart(teach::learn(&NET, "rex", &[example]).unwrap());
        run.skip(1.5);
        let world = &run.closed.world;
        let faced = world.posters[1].place(world.axis(), world.now()).unwrap();
        assert!(faced.distance(head) < 100.0, "{width}°: it faces {faced:?}, not {head:?}");
    }
}

#[test]
fn after_a_loss_it_looks_ahead_and_then_scans_rather_than_parking() {
    let mut run = Run::animal(vec![landscape(), cat(14.0, -15.0, 0.0, 20.0)]);
    run.skip(1.0);
    run.stays_on(1, 0.5);
    let lost_at = run.closed.world.pose();
    run.closed.world.posters.pop();
    run.skip(1.6);
    let ahead = run.step();
    assert!(ahead.state == State::Searching && ahead.aim.motion.pose.pan > lost_at.pan + 8.0, "{ahead:?}");
    let mut stops: Vec<_> = (0..100)
        .map(|_| run.step())
        .inspect(|it| assert_eq!(it.state, State::Searching))
        .map(|it| it.aim.motion.pose)
        .collect();
    stops.dedup();
    assert!(stops.len() >= 3, "{stops:?}");
}

#[test]
fn the_scan_finds_a_target_that_starts_out_of_view() {
    let mut setup = setup();
    setup.rig.limits = Limits::symmetric(60.0, 0.0);
    let mut run = Run::new("animal", setup, setup.calibrated(), vec![cat(14.0, -70.0, 4.0, 0.0)]);
    assert!((0..300).any(|_| run.step().state == State::Tracking));
    run.skip(0.6);
    assert!((run.closed.world.pose().pan + 60.0).abs() < 0.5, "it goes as far as its limit allows");
}

#[test]
fn it_holds_its_target_while_the_base_turns_and_shakes() {
    let base = Base { yaw_rate: 30.0, vibration: 0.5, from: Time(0.0) };
    for odometry in [false, true] {
        let mut run = Run::new(
            "animal",
            Setup { base, ..setup() },
            setup().calibrated(),
            vec![landscape(), cat(12.0, 15.0, 5.0, 0.0)],
        );
        run.closed.odometry = odometry;
        run.skip(1.0);
        run.stays_on(1, 1.5);
    }
}

#[test]
fn a_miswired_head_stops_the_run_and_names_calibrate() {
    let (right, believed) =
        (setup().rig.mount, Rig { calibrated: false, limits: Limits::symmetric(20.0, 20.0), ..setup().rig });
    let mounts = [
        Mount { scale: Scale::new(-1.0, 1.0), ..right },
        Mount { scale: Scale::new(1.0, -1.0), ..right },
        Mount { swapped: true, ..right },
        Mount { roll: 180.0, ..right },
        Mount { roll: 90.0, ..right },
        right,
        Mount { scale: Scale::new(0.7, 1.3), roll: 8.0, ..right },
    ];
    for (index, mount) in mounts.into_iter().enumerate() {
        for posters in [vec![landscape()], vec![landscape(), cat(12.0, 12.0, -7.0, 0.0)]] {
            let mut run = Run::new("animal", Setup { rig: Rig { mount, ..believed }, ..setup() }, believed, posters);
            let error = (0..75).find_map(|_| run.closed.step(&mut run.tracker).err());
            assert_eq!(error.is_some_and(|error| error.to_string().contains("calibrate")), index < 5, "{mount:?}");
        }
    }
}

#[test]
fn the_same_sights_give_the_same_decisions() {
    let decisions = || {
        let mut run = Run::animal(vec![landscape(), cat(9.0, 20.0, 10.0, -5.0)]);
        (0..20).map(|_| run.step()).collect::<Vec<_>>()
    };
    assert_eq!(decisions(), decisions());
}

#[test]
fn what_a_camera_shows_on_its_return_is_confirmed_afresh() {
    let mut run = Run::animal(vec![landscape(), cat(14.0, 0.0, 0.0, 0.0)]);
    run.skip(0.3);
    run.stays_on(1, 0.1);
    let sight = run.closed.sight().unwrap();
    assert_eq!(run.tracker.step(&Sight { time: sight.time + 60.0, ..sight }).unwrap().state, State::Searching);
}
