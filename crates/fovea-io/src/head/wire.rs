//! Serial ports and UDP sockets, as one kind of thing that never blocks for longer than it is told.

use std::io::{ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serialport::SerialPort;

/// How long one reply may take: several times the 16 ms for which a USB adapter holds bytes back.
pub const REPLY_TIME: Duration = Duration::from_millis(80);
/// How often a question is put before the head counts as silent.
pub const TRIES: usize = 4;
const SEND_TIME: Duration = Duration::from_millis(20);
/// The most that one call takes in, and more than any head says between two commands.
const CHUNK: usize = 1024;

pub trait Wire: Send {
    fn send(&mut self, bytes: &[u8]) -> Result<()>;

    /// Appends what has arrived, waiting up to `wait` for it. Returns whether anything came.
    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> Result<bool>;

    /// Sends `question` up to `tries` times, until `answer` finds what it wants in the inbox.
    fn ask<T>(
        &mut self,
        question: &[u8],
        tries: usize,
        mut answer: impl FnMut(&mut Vec<u8>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut inbox = Vec::new();
        for _ in 0..tries {
            self.send(question)?;
            let deadline = Instant::now() + REPLY_TIME;
            loop {
                let left = deadline.saturating_duration_since(Instant::now());
                let came = self.receive(&mut inbox, left)?;
                if let Some(found) = answer(&mut inbox) {
                    return Ok(Some(found));
                }
                if !came || left.is_zero() {
                    break;
                }
            }
        }
        Ok(None)
    }
}

fn append(inbox: &mut Vec<u8>, read: impl FnOnce(&mut [u8]) -> std::io::Result<usize>) -> Result<bool> {
    let mut chunk = [0; CHUNK];
    match read(&mut chunk) {
        Ok(count) => {
            inbox.extend_from_slice(&chunk[..count]);
            Ok(count > 0)
        }
        Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

pub struct Serial(Box<dyn SerialPort>);

impl Serial {
    pub fn open(port: &Path, baud: u32) -> Result<Self> {
        let opened = serialport::new(port.to_string_lossy(), baud).open().map_err(|error| {
            let fix = match error.kind() {
                serialport::ErrorKind::Io(ErrorKind::NotFound) => "is it plugged in? /dev/serial/by-id lists the ports",
                serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => "add this user to the `dialout` group",
                _ => "is it a serial port, and is no other program using it?",
            };
            anyhow::anyhow!("cannot open {}: {error}; {fix}", port.display())
        })?;
        opened.clear(serialport::ClearBuffer::Input)?;
        Ok(Self(opened))
    }
}

impl Wire for Serial {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.set_timeout(SEND_TIME)?;
        Ok(self.0.write_all(bytes)?)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> Result<bool> {
        self.0.set_timeout(wait)?;
        append(inbox, |chunk| self.0.read(chunk))
    }
}

/// Each [`Wire::receive`] yields one datagram; an empty one, if it came from another host.
///
/// The socket is not connected, since some cameras reply from another port than the one they listen on.
pub struct Datagrams {
    socket: UdpSocket,
    peer: SocketAddr,
}

impl Datagrams {
    pub fn resolve(host: &str, usual_port: u16) -> Result<SocketAddr> {
        let found = host.to_socket_addrs().or_else(|_| (host.trim_matches(['[', ']']), usual_port).to_socket_addrs());
        let first = found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
        first.with_context(|| format!("cannot find the host `{host}`; write HOST or HOST:PORT"))
    }

    pub fn open(peer: SocketAddr) -> Result<Self> {
        let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        // Some cameras reply to their own port number, whichever port asked; so that one is preferred here.
        let ports = [peer.port(), 0].map(|port| SocketAddr::new(any, port));
        let socket = UdpSocket::bind(&ports[usize::from(peer.ip().is_loopback())..])?;
        Ok(Self { socket, peer })
    }
}

impl Wire for Datagrams {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.socket.send_to(bytes, self.peer).with_context(|| format!("cannot reach {}", self.peer))?;
        Ok(())
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> Result<bool> {
        self.socket.set_nonblocking(wait.is_zero())?;
        self.socket.set_read_timeout(Some(wait).filter(|wait| !wait.is_zero()))?;
        let (socket, host) = (&self.socket, self.peer.ip());
        let mut came = false;
        append(inbox, |chunk| {
            let (count, sender) = socket.recv_from(chunk)?;
            came = true;
            Ok(if sender.ip() == host { count } else { 0 })
        })?;
        Ok(came)
    }
}
