//! Another program that pipes frames to us. It never outlives this process.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::feed::{Delivery, Feed, Inlet};
use super::{Camera, Frame, Next};

/// How many of a program's last lines explain its failure.
const LAST_LINES: usize = 4;
/// How long a program has to end by itself before it is killed.
const GRACE: Duration = Duration::from_millis(500);

/// How a program and the reading of its frames ended.
pub(super) struct Ending {
    pub succeeded: bool,
    /// Its last messages, on one line.
    pub messages: String,
    pub read: Result<()>,
}

impl Ending {
    /// The program's own words where it has any, since a failed read only follows from them.
    pub fn cause(&self) -> String {
        match &self.read {
            _ if !self.messages.is_empty() => self.messages.clone(),
            Err(error) => error.root_cause().to_string(),
            Ok(()) => "it ended without a message".to_owned(),
        }
    }
}

pub(super) struct Program {
    child: Child,
    /// Gives the last messages once the program has closed its standard error.
    messages: Receiver<String>,
}

impl Program {
    /// Standard input is the command's own. `package` names where to get the program.
    pub fn start(command: Command, package: &str) -> Result<Self> {
        Self::start_with(command, package, |_| false)
    }

    /// As [`Self::start`], but offers each line of its standard error to `take`. One that is taken is no message.
    pub fn start_with(
        mut command: Command,
        package: &str,
        take: impl FnMut(&str) -> bool + Send + 'static,
    ) -> Result<Self> {
        let name = command.get_program().display().to_string();
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        tie_to_this_process(&mut command);
        let ((started, child), (ended, messages)) = (mpsc::channel(), mpsc::channel());
        // Linux kills the program when the thread that started it ends, and this one lasts as long as it does.
        thread::Builder::new().name("camera program".into()).spawn(move || {
            let mut child = command.spawn();
            let stderr = child.as_mut().ok().and_then(|child| child.stderr.take());
            started.send(child).ok();
            ended.send(stderr.map(|stderr| last_lines(stderr, take)).unwrap_or_default()).ok();
        })?;
        match child.recv()? {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("it is read with {name}, which is not installed; on Debian or Ubuntu: sudo apt install {package}")
            }
            child => Ok(Self { child: child.with_context(|| format!("cannot start {name}"))?, messages }),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Makes a camera of the program's output. `judge` decides whether its ending is an error.
    pub fn into_camera(
        mut self,
        name: String,
        delivery: Delivery,
        pump: impl FnOnce(ChildStdout, Inlet) -> Result<()> + Send + 'static,
        judge: impl FnOnce(Ending) -> Result<()> + Send + 'static,
    ) -> Result<Box<dyn Camera>> {
        let output = self.child.stdout.take().context("the program has no output")?;
        let feed = Feed::spawn(name, delivery, |inlet| pump(output, inlet))?;
        Ok(Box::new(Piped { feed, program: self, judge: Some(judge) }))
    }

    /// Gives the program a moment to end, kills it if it has not, and returns its success and last messages.
    fn finish(&mut self) -> (bool, String) {
        let messages = self.messages.recv_timeout(GRACE).or_else(|_| {
            self.child.kill().ok();
            self.messages.recv_timeout(GRACE)
        });
        (self.child.wait().is_ok_and(|status| status.success()), messages.unwrap_or_default())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // A Jetson's camera daemon can stay locked if its client is killed outright.
        #[cfg(target_os = "linux")]
        if matches!(self.child.try_wait(), Ok(None)) {
            // SAFETY: the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.child.id() as libc::pid_t, libc::SIGINT) };
        }
        self.finish();
    }
}

/// Keeps a terminal's Ctrl-C from the program, so that its end is not taken for a fault, and has the kernel kill it
/// if we are killed. Other systems end it at its next write.
fn tie_to_this_process(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is a bare system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
}

fn last_lines(stream: impl io::Read, mut take: impl FnMut(&str) -> bool) -> String {
    let mut lines = VecDeque::new();
    for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // ffmpeg starts a line with `[part @ address]`, which says nothing to a user and differs each time.
        let tagged = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(" @ 0x")?.1.split_once(']'));
        let line = tagged.map_or(&*line, |(_, message)| message).trim().to_owned();
        if !line.is_empty() && !take(&line) && !lines.contains(&line) {
            lines.push_back(line);
        }
        if lines.len() > LAST_LINES {
            lines.pop_front();
        }
    }
    Vec::from(lines).join("; ")
}

/// The feed is dropped first: that closes the pipe on which the program may be waiting.
struct Piped<Judge> {
    feed: Feed,
    program: Program,
    judge: Option<Judge>,
}

impl<Judge: FnOnce(Ending) -> Result<()> + Send> Camera for Piped<Judge> {
    fn next_frame(&mut self) -> Result<Next> {
        let read = match self.feed.next_frame() {
            Ok(Next::End) => Ok(()),
            Err(error) => Err(error),
            going => return going,
        };
        if let Some(judge) = self.judge.take() {
            let (succeeded, messages) = self.program.finish();
            judge(Ending { succeeded, messages, read })?;
        }
        Ok(Next::End)
    }

    fn is_live(&self) -> bool {
        self.feed.is_live()
    }

    fn name(&self) -> String {
        self.feed.name()
    }

    fn recycle(&mut self, spent: Frame) {
        self.feed.recycle(spent);
    }
}
