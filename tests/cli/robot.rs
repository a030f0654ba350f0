//! A robot for the binary to drive: a Waveshare board on a pseudo-terminal, and its camera's frames as Y4M.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fovea_core::geometry::{MotorAngles, Time};
use fovea_robot::sim::{Poster, Setup, World};
use fovea_track::gaze::Direction;
use serde_json::{Value, json};
use serialport::{SerialPort, TTYPort};
use tempfile::TempDir;

const FRAME_PERIOD: Duration = Duration::from_millis(66);

pub struct Robot {
    /// Also the binary's XDG config folder.
    folder: TempDir,
    terminal: (Mutex<TTYPort>, TTYPort),
    board: Mutex<EmulatedBoard>,
    started: Instant,
}

pub struct EmulatedBoard {
    world: World,
    goal: MotorAngles,
    pub powered: bool,
    pub moves: usize,
    /// Each frame's axis.
    pub axes: Vec<Direction>,
}

impl Robot {
    pub fn new(setup: Setup, posters: Vec<Poster>) -> Self {
        let (folder, (ours, theirs)) = (tempfile::tempdir().unwrap(), TTYPort::pair().unwrap());
        std::os::unix::fs::symlink(theirs.name().unwrap(), folder.path().join("tty")).unwrap();
        let board = EmulatedBoard {
            world: World::new(setup, posters),
            goal: MotorAngles::HOME,
            powered: false,
            moves: 0,
            axes: Vec::new(),
        };
        Self { folder, terminal: (Mutex::new(ours), theirs), board: Mutex::new(board), started: Instant::now() }
    }

    pub fn head(&self) -> String {
        format!("waveshare:{}", self.folder.path().join("tty").display())
    }

    pub fn settings(&self) -> PathBuf {
        self.folder.path().join("fovea-edge/settings.toml")
    }

    pub fn store(&self, settings: &str) {
        std::fs::create_dir_all(self.settings().parent().unwrap()).unwrap();
        std::fs::write(self.settings(), settings.replace("HEAD", &self.head())).unwrap();
    }

    /// The board, with its world brought up to the present.
    pub fn board(&self) -> std::sync::MutexGuard<'_, EmulatedBoard> {
        let mut board = self.board.lock().unwrap();
        board.world.run_until(Time(self.started.elapsed().as_secs_f64()));
        board
    }

    /// Runs the binary with the words of `line`, and then `paths`, with the camera on its standard input.
    pub fn run(&self, line: &str, paths: &[&Path]) -> Output {
        let mut command = super::command();
        command.args(line.replace("HEAD", &self.head()).split_whitespace()).args(paths);
        command.env("XDG_CONFIG_HOME", self.folder.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (camera, has_ended) = (child.stdin.take().unwrap(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| self.film(camera, &has_ended));
            scope.spawn(|| self.serve(&has_ended));
            let output = child.wait_with_output();
            has_ended.store(true, Ordering::Relaxed);
            output.unwrap()
        })
    }

    fn film(&self, mut pipe: impl Write, has_ended: &AtomicBool) -> std::io::Result<()> {
        let size = self.board().world.setup().rig.lens.size;
        writeln!(pipe, "YUV4MPEG2 W{} H{} F15:1 Ip A1:1 Cmono XCOLORRANGE=FULL", size.width, size.height)?;
        while !has_ended.load(Ordering::Relaxed) {
            let mut board = self.board();
            let ((picture, _), axis) = (board.world.frame().unwrap(), board.world.axis());
            board.axes.push(axis);
            drop(board);
            let green = picture.bytes().iter().skip(1).step_by(3);
            pipe.write_all(&b"FRAME\n".iter().chain(green).copied().collect::<Vec<_>>())?;
            std::thread::sleep(FRAME_PERIOD);
        }
        Ok(())
    }

    fn serve(&self, has_ended: &AtomicBool) {
        let (mut port, mut line, mut byte) = (self.terminal.0.lock().unwrap(), Vec::new(), [0]);
        while !has_ended.load(Ordering::Relaxed) {
            if port.read_exact(&mut byte).is_err() {
                continue;
            }
            line.push(byte[0]);
            if byte == *b"\n"
                && let Ok(command) = serde_json::from_slice(&std::mem::take(&mut line))
                && let Some(reply) = self.board().obey(&command)
            {
                port.write_all(format!("{reply}\r\n").as_bytes()).unwrap();
            }
        }
    }
}

impl EmulatedBoard {
    fn obey(&mut self, command: &Value) -> Option<Value> {
        let number = |key: &str| command[key].as_f64().unwrap();
        match number("T") as u32 {
            130 => return Some(json!({"T": 1001, "pan": self.goal.pan, "tilt": self.goal.tilt})),
            133 => {
                self.goal = MotorAngles::new(number("X"), number("Y"));
                self.world.command(self.goal);
                self.moves += 1;
            }
            210 => self.powered = number("cmd") == 1.0,
            _ => {}
        }
        None
    }
}
