//! The pieces of work that `bench` times.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::{Format, Layout, Picture};
use fovea_core::retina::{Fixation, Retina, Sampler};
use fovea_net::{Net, Output, Wanted};
use fovea_robot::sim::{ClosedLoop, Sensor, Setup, World};
use fovea_track::gaze::{Choice, Lens, Sight, State, Tracker};
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};

const VGA: Size = Size::new(640, 480);
const FULL_HD: Size = Size::new(1920, 1080);
const ULTRA_HD: Size = Size::new(3840, 2160);

/// Two seconds of pursuit, with the full glimpses that fall in them.
const TRACKED_FRAMES: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Work {
    /// The paper's 224 x 224 glimpse of an RGB picture
    SamplePaper,
    /// A wide glimpse of a 1080p YUYV frame
    #[value(name = "sample-1080p")]
    Sample1080p,
    /// A wide glimpse of a 4K YUYV frame
    #[value(name = "sample-4k")]
    Sample4k,
    /// The net on a wide glimpse, on one thread of the processor
    NetWide,
    /// The net on a narrow glimpse, likewise
    NetNarrow,
    /// The net on a tiny glimpse, likewise
    NetTiny,
    /// Sampling and the net, for 1 wide glimpse of a 480p frame
    #[value(name = "look-1")]
    Look1,
    /// The same for 8 glimpses at once
    #[value(name = "look-8")]
    Look8,
    /// The same for 121 glimpses at once
    #[value(name = "look-121")]
    Look121,
    /// Sampling and the verifier, for 1 crop, on one thread of the processor
    Verify,
    /// The search of a decoded photo, with its verdicts
    Locate,
    /// A 1080p YUYV frame with one chosen thing and no search, from its pixels to the head's aim
    Follow,
    /// The same with two animals' tracks, and the search for more
    Track,
    /// Cutting an example out of a decoded photo, and learning it
    Teach,
    /// The search of that photo for the taught target
    LocateTaught,
    /// A tracked 1080p YUYV frame of the taught target
    TrackTaught,
}

pub struct Workbench {
    pub net: Arc<Net>,
    pub policy: Policy,
    pub seconds: f64,
}

impl Workbench {
    /// A plain classifier cannot search or track.
    pub fn can_do(&self, work: Work) -> bool {
        self.net.model().has(Output::Maps) || matches!(work, Work::SamplePaper | Work::Sample1080p | Work::Sample4k)
    }

    /// The seconds that each run took. There is at least one.
    pub fn time(&self, work: Work) -> Result<Vec<f64>> {
        match work {
            Work::SamplePaper => self.sample(Retina::PAPER, &stripes(Format::Rgb, VGA)?),
            Work::Sample1080p => self.sample(Retina::WIDE, &stripes(Format::Yuyv, FULL_HD)?),
            Work::Sample4k => self.sample(Retina::WIDE, &stripes(Format::Yuyv, ULTRA_HD)?),
            Work::NetWide => self.infer(Retina::WIDE),
            Work::NetNarrow => self.infer(Retina::NARROW),
            Work::NetTiny => self.infer(Retina::TINY),
            Work::Look1 => self.look(1),
            Work::Look8 => self.look(8),
            Work::Look121 => self.look(121),
            Work::Verify => self.verify(),
            Work::Locate => self.locate(&self.animal()?),
            Work::Follow => self.track(Target::none()),
            Work::Track => self.track(self.animal()?),
            Work::Teach => self.repeat(self.teacher()?),
            Work::LocateTaught => self.locate(&self.teacher()?(0)?),
            Work::TrackTaught => self.track(self.teacher()?(0)?),
        }
    }

    /// Runs `work` once untimed, and then with a rising count until the time is up.
    fn repeat<T>(&self, mut work: impl FnMut(usize) -> Result<T>) -> Result<Vec<f64>> {
        work(0)?;
        let (began, mut seconds) = (Instant::now(), Vec::new());
        while seconds.is_empty() || began.elapsed().as_secs_f64() < self.seconds {
            let started = Instant::now();
            black_box(work(seconds.len() + 1)?);
            seconds.push(started.elapsed().as_secs_f64());
        }
        Ok(seconds)
    }

    fn sample(&self, retina: Retina, picture: &Picture) -> Result<Vec<f64>> {
        let (sampler, mut glimpse) = (Sampler::new(retina)?, ndarray::Array3::zeros(retina.shape()));
        self.repeat(|run| {
            sampler.sample_into(picture, roving(picture.size(), run), black_box(glimpse.view_mut()));
            Ok(())
        })
    }

    fn infer(&self, retina: Retina) -> Result<Vec<f64>> {
        let glimpse = Sampler::new(retina)?.sample(&stripes(Format::Rgb, VGA)?, roving(VGA, 0));
        self.repeat(|_| self.net.infer(retina, glimpse.view(), Wanted { classes: false, ..Wanted::ALL }))
    }

    fn look(&self, glimpses: usize) -> Result<Vec<f64>> {
        let picture = stripes(Format::Yuyv, VGA)?;
        let fixations: Vec<_> = (0..glimpses).map(|glimpse| roving(VGA, glimpse)).collect();
        self.repeat(|_| self.net.look(&picture, Retina::WIDE, &fixations, Wanted { logits: true, ..Wanted::MAPS }))
    }

    fn verify(&self) -> Result<Vec<f64>> {
        let (verifier, picture) = (self.net.verifier()?, stripes(Format::Yuyv, VGA)?);
        self.repeat(|run| verifier.judge(&verifier.crop(&picture, roving(VGA, run))))
    }

    fn locate(&self, target: &Target) -> Result<Vec<f64>> {
        let picture = World::demo()?.frame()?.0;
        self.repeat(|_| search::locate(&self.net, &picture, target, &self.policy))
    }

    /// Follows the demo's drifting dogs in closed loop. The verifier's time counts, and the simulator's does not.
    fn track(&self, target: Target) -> Result<Vec<f64>> {
        let mut setup = Setup { sensor: Sensor { exposure: 0.0, ..Sensor::default() }, ..Setup::default() };
        setup.rig.lens = Lens::pinhole(FULL_HD, Lens::USUAL_FOV);
        let mut closed = ClosedLoop::new(World::new(setup, World::demo()?.posters), setup.rig);
        let mut tracker = Tracker::new(Arc::clone(&self.net), target, setup.rig, &self.policy)?;
        let (mut seconds, mut state, mut frames) = (Vec::new(), State::Searching, 0);
        while seconds.len() < TRACKED_FRAMES {
            frames += 1;
            ensure!(frames <= 5 * TRACKED_FRAMES, "the model does not follow the demo's dogs, so no frame is tracked");
            let sight = closed.sight()?;
            let sight = Sight { picture: to_yuyv(&sight.picture)?, ..sight };
            if frames == 1 && tracker.target().is_none() {
                let found = search::locate(&self.net, &sight.picture, &self.animal()?, &self.policy)?;
                tracker.choose(Choice::Place(found.at));
            }
            let started = Instant::now();
            let decision = tracker.step(&sight)?;
            seconds.extend((state == State::Tracking).then(|| started.elapsed().as_secs_f64()));
            state = decision.state;
            closed.follow(decision.aim);
        }
        Ok(seconds)
    }

    /// What teaches the dog of the demo's first frame, as a tap on it would.
    fn teacher(&self) -> Result<impl Fn(usize) -> Result<Target>> {
        let (net, picture) = (&self.net, World::demo()?.frame()?.0);
        let at = search::locate(net, &picture, &self.animal()?, &self.policy)?.at;
        Ok(move |_| teach::learn(net, "the demo's dog", &[Example::take(net, &picture, Some(at), None, Role::Target)?]))
    }

    fn animal(&self) -> Result<Target> {
        Target::resolve("animal", self.net.metadata())
    }
}

/// The sampler and the net take the same time whatever a picture shows.
fn stripes(format: Format, size: Size) -> Result<Picture<'static>> {
    let layout = Layout::tight(format, size);
    Picture::new(layout, (0..layout.bytes()).map(|byte| (byte / 7) as u8).collect::<Vec<_>>())
}

/// A disc as high as the picture, that jumps about its middle fifth. `benches/peers.py` does the same.
fn roving(size: Size, run: usize) -> Fixation {
    let along = |side: u32, step: usize| side as f32 * (0.4 + 0.002 * (run * step % 100) as f32);
    Fixation::new(Pixel::new(along(size.width, 37), along(size.height, 61)), size.height as f32 / 2.0)
}

/// From tightly packed RGB of an even width, by BT.601.
fn to_yuyv(picture: &Picture) -> Result<Picture<'static>> {
    let mix = |rgb: &[u8], [red, green, blue]: [i32; 3], zero: i32| {
        (zero + ((red * i32::from(rgb[0]) + green * i32::from(rgb[1]) + blue * i32::from(rgb[2]) + 128) >> 8)) as u8
    };
    let luma = |rgb| mix(rgb, [66, 129, 25], 16);
    let pairs = picture.bytes().as_chunks::<6>().0.iter();
    let words = pairs
        .map(|pair| [luma(pair), mix(pair, [-38, -74, 112], 128), luma(&pair[3..]), mix(pair, [112, -94, -18], 128)]);
    Picture::new(Layout::tight(Format::Yuyv, picture.size()), words.collect::<Vec<_>>().into_flattened())
}
