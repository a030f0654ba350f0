use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fovea_net::{Device, Model, Net};
use fovea_track::gaze::{Distortion, State};
use fovea_track::search::Policy;
use fovea_track::target::Target;
use proptest::prelude::*;

use super::messages::{Step, Trial, Verdict};
use super::space::DiskSpace;
use super::*;
use crate::fixtures::{create, header, moment};
use crate::robot::Perception;

fn write(folder: &Path, count: u64, frames: Frames, part_bytes: u64) -> PathBuf {
    let mut logbook = create(&folder.join("run.mcap"), frames, part_bytes);
    (0..count).for_each(|frame| logbook.step(&Arc::new(moment(frame, State::Tracking))));
    logbook.path().to_owned()
}

type Steps = Vec<(Box<Step>, Option<Frame>)>;

fn read(path: &Path) -> anyhow::Result<(Steps, Vec<String>)> {
    let mut steps = Vec::new();
    let faults = Log::open(path)?.read(&mut |entry| {
        if let Entry::Step(step, frame) = entry {
            steps.push((step, frame));
        }
        Ok(())
    })?;
    Ok((steps, faults))
}

#[test]
fn all_frames_come_back_exactly_and_so_does_the_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), 12, Frames::All, u64::MAX);
    let (steps, faults) = read(&path).unwrap();
    assert_eq!((steps.len(), faults, Log::open(&path).unwrap().header), (12, vec![], header()));
    for (step, frame) in steps {
        let (seen, read) = (moment(step.frame, State::Tracking).sight, step.sight(frame.unwrap().decode().unwrap()));
        assert_eq!(
            (seen.picture, seen.time, seen.head, seen.odometry),
            (read.picture, read.time, read.head, read.odometry)
        );
    }
}

#[test]
fn previews_come_at_the_chosen_rate() {
    for (rate, kept) in [("none", vec![]), ("2", vec![0, 15, 30, 45]), ("30", (0..60).collect())] {
        let folder = tempfile::tempdir().unwrap();
        let (steps, _) = read(&write(folder.path(), 60, rate.parse().unwrap(), u64::MAX)).unwrap();
        let previews = steps.iter().filter(|(_, frame)| matches!(frame, Some(Frame::Preview(_))));
        assert_eq!(previews.map(|(step, _)| step.frame).collect::<Vec<u64>>(), kept);
    }
    assert!(["-1", "nan", "some"].iter().all(|text| text.parse::<Frames>().is_err()));
}

#[test]
fn a_run_rotates_around_other_files_and_is_read_whole_from_any_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    fs::write(file("run.2.mcap"), "older").unwrap();
    write(folder.path(), 40, Frames::All, 20_000);
    assert_eq!(fs::read(file("run.2.mcap")).unwrap(), b"older");
    let (steps, faults) = read(&file("run.4.mcap")).unwrap();
    assert!(faults.is_empty() && steps.iter().map(|(step, _)| step.index).eq(0..40));
    assert_eq!(Log::open_all(&[file("run.3.mcap"), file("run.mcap")]).unwrap().len(), 1);
    fs::remove_file(file("run.3.mcap")).unwrap();
    assert_eq!(read(&file("run.mcap")).unwrap().1, ["1 of the run's files could not be found"]);
}

#[test]
fn a_run_whose_last_files_are_missing_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), 40, Frames::All, 20_000);
    Log::open(&path).unwrap().files().skip(2).for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(read(&path).unwrap().1, ["the run went on after run.2.mcap, but its later files could not be found"]);
}

/// The trials' final frames and the verdicts' outcomes that the disk holds now.
fn judged(path: &Path) -> (Vec<Vec<u8>>, Vec<String>) {
    let (mut pictures, mut outcomes) = (Vec::new(), Vec::new());
    let mut take = |entry| {
        match entry {
            Entry::Trial(trial) => pictures.push(trial.picture),
            Entry::Verdict(verdict) => outcomes.push(verdict.outcome),
            Entry::Step(..) | Entry::Lesson(_) | Entry::Ignored(_) => {}
        }
        Ok(())
    };
    Log::open(path).unwrap().read(&mut take).unwrap();
    (pictures, outcomes)
}

/// A log on a disk that `measure` plays. It waits for a commit as long as a loaded machine may need.
fn create_on(folder: &Path, measure: impl Fn(&Path) -> DiskSpace + Send + 'static) -> LogWriter {
    let settings = LogSettings { path: folder.join("run.mcap"), frames: Frames::All, part_bytes: u64::MAX };
    let mut writer = LogWriter::create_on(Box::new(measure), &settings, header()).unwrap();
    writer.commit_timeout = Duration::from_secs(600);
    writer
}

fn trial(number: u32) -> Trial {
    Trial { number, picture: vec![7; 1000], ..Trial::default() }
}

#[test]
fn a_trial_and_a_verdict_are_on_the_disk_when_their_calls_return() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = create_on(folder.path(), DiskSpace::at);
    writer.trial(&trial(1));
    assert_eq!(judged(writer.path()), (vec![trial(1).picture], vec![]));
    writer.verdict(&Verdict::new(1, Outcome::Miss, "tester", ""));
    assert_eq!(judged(writer.path()).1, ["miss"]);
}

#[test]
fn a_stalled_disk_gets_a_warning_until_the_trial_is_saved() {
    let (folder, (release, stall)) = (tempfile::tempdir().unwrap(), crossbeam_channel::bounded::<()>(0));
    let mut writer = create_on(folder.path(), move |_| stall.recv().map_or(DiskSpace::default(), |()| unreachable!()));
    writer.commit_timeout = Duration::from_millis(10);
    for frame in 0..5000 {
        let mut moment = moment(frame, State::Tracking);
        moment.response.delay = Some(0.01);
        writer.step(&Arc::new(moment));
    }
    writer.trial(&trial(1));
    let trouble = writer.trouble().map(str::to_owned);
    drop(release);
    assert!(trouble.unwrap().starts_with("trial 1 is not saved yet"));
    while writer.trouble().is_some() {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(judged(writer.path()).0.len(), 1);
}

#[test]
fn a_filling_disk_loses_the_frames_first_and_is_never_filled() {
    let (folder, free) = (tempfile::tempdir().unwrap(), 200_000);
    let left = move |path: &Path| free - fs::metadata(path).unwrap().len();
    let mut writer = create_on(folder.path(), move |path| DiskSpace { free: left(path), total: 2_000_000 });
    let (path, mut troubles) = (writer.path().to_owned(), Vec::new());
    for number in 0..100 {
        writer.step(&Arc::new(moment(number.into(), State::Tracking)));
        writer.trial(&trial(number));
        troubles.extend(writer.trouble().map(str::to_owned));
    }
    drop(writer);
    troubles.dedup();
    assert!(matches!(&troubles[..], [first, last] if first.contains("no more frames") && last.contains("has stopped")));
    let (steps, faults) = read(&path).unwrap();
    let frames = steps.iter().filter(|(_, frame)| frame.is_some()).count();
    assert!(frames > 5 && judged(&path).0.len() > frames + 10 && left(&path) > 10_000, "{frames} {}", left(&path));
    assert_eq!(faults, ["the run went on after run.mcap, with no room on its disk"]);
}

#[test]
fn a_later_releases_fields_are_passed_over_at_every_depth() {
    fn extend(table: &mut toml::Table) {
        table.iter_mut().filter_map(|(_, value)| value.as_table_mut()).for_each(extend);
        table.extend("zoom = 2.5\nlater.still = [1]".parse::<toml::Table>().unwrap());
    }
    let rational = Distortion::RationalPolynomial { k: [0.1; 6], p: [0.2; 2] };
    for distortion in [Distortion::None, rational, header().rig.lens.distortion] {
        let mut header = header();
        header.rig.lens.distortion = distortion;
        let mut fields = header.record().unwrap().metadata;
        let mut calibration = fields["calibration"].parse().unwrap();
        extend(&mut calibration);
        fields.extend([("calibration".into(), calibration.to_string()), ("weather".into(), "rain".into())]);
        assert_eq!(Header::from_fields(fields).unwrap(), header);
    }
}

#[test]
fn a_run_with_no_frame_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    assert!(!write(folder.path(), 0, Frames::All, u64::MAX).exists());
}

#[test]
fn a_cameras_password_is_not_stored() {
    let net = Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap());
    let target = Target::resolve("dog", net.metadata()).unwrap();
    let perception = Perception::new(net, target, header().rig, Policy::default()).unwrap();
    let header = Header::new(&perception, "rtsp://admin:secret@camera.example/live?token=secret", "", "");
    assert_eq!(header.record().unwrap().metadata["camera"], "rtsp://camera.example");
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    let mut fields = header().record().unwrap().metadata;
    fields.insert("format".into(), (FORMAT + 1).to_string());
    assert!(Header::from_fields(fields).unwrap_err().to_string().contains("update fovea-edge"));
}

#[test]
fn a_cut_or_damaged_file_gives_only_what_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, path) = (folder.path().join("whole.mcap"), folder.path().join("damaged.mcap"));
    let mut part = part::Part::start(fs::File::create(&whole).unwrap(), &header()).unwrap();
    let step = |index| Step::new(index, &moment(index, State::Tracking));
    for index in 0..20 {
        part.write(Topic::Step, index, &prost::Message::encode_to_vec(&step(index))).unwrap();
        part.commit().unwrap();
        let sealed = fs::read(&whole).unwrap();
        assert_eq!(mcap::MessageStream::new(&sealed).unwrap().map(Result::unwrap).count() as u64, index + 1);
    }
    part.finish(None).unwrap();
    let bytes = fs::read(whole).unwrap();
    fs::write(&path, &bytes[..bytes.len() * 2 / 3]).unwrap();
    fs::remove_file(folder.path().join("whole.mcap")).unwrap();
    assert!(matches!(read(&path).unwrap(), (steps, faults) if steps.len() > 10 && faults.len() == 1));
    let seed = proptest::test_runner::RngSeed::Fixed(6);
    proptest!(ProptestConfig { rng_seed: seed, ..ProptestConfig::default() }, |(at in 0..bytes.len(), byte: u8, cut: bool)| {
        let rest = if cut { &[][..] } else { &bytes[at + 1..] };
        fs::write(&path, [&bytes[..at], &[byte], rest].concat()).unwrap();
        let steps = read(&path).map(|(steps, _)| steps).unwrap_or_default();
        prop_assert!(steps.iter().all(|(read, _)| **read == step(read.index)));
    });
}

#[test]
fn the_first_releases_messages_are_encoded_to_the_same_bytes() {
    fn again<M: prost::Message + Default>(bytes: &[u8]) -> Vec<u8> {
        M::decode(bytes).unwrap().encode_to_vec()
    }
    let log = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cli/format-1.mcap")).unwrap();
    let mut topics = std::collections::BTreeSet::new();
    for message in mcap::MessageStream::new(&log).unwrap().map(Result::unwrap) {
        let topic = Topic::ALL.into_iter().find(|topic| topic.name() == message.channel.topic).unwrap();
        let again = match topic {
            Topic::Image => again::<schemas::foxglove::CompressedImage>,
            Topic::Annotations => again::<schemas::foxglove::ImageAnnotations>,
            Topic::Pixels => again::<messages::Pixels>,
            Topic::Transform => again::<schemas::foxglove::FrameTransform>,
            Topic::Step => again::<Step>,
            Topic::Trial => again::<Trial>,
            Topic::Verdict => again::<Verdict>,
            Topic::Lesson => again::<messages::Lesson>,
            Topic::Ignored => again::<messages::Ignored>,
        };
        assert_eq!(again(&message.data), &message.data[..], "{topic:?}");
        topics.insert(topic);
    }
    assert_eq!(topics.len(), 7, "all but the lesson and the ignore list");
}
