//! Network cameras on loopback, with the real ffmpeg. `make test-cameras` runs these.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;

use super::videos::{BLUE, ffmpeg, video};
use super::*;

const PASSWORD: &str = "s3cr@t'/#";

/// GStreamer's RTSP server, on loopback.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(video: &Path, port: u16) -> Self {
        Self::start_with(video, port, &[])
    }

    fn start_with(video: &Path, port: u16, quirks: &[&str]) -> Self {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/rtsp-server"));
        command.arg(video).args([&port.to_string(), "admin", PASSWORD]).args(quirks).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
        Self { process, port }
    }

    fn url(&self, password: &str, path: &str) -> String {
        format!("rtsp://admin:{password}@127.0.0.1:{}/{path}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// The command lines of this process's children.
fn children() -> String {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let ids: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    ids.split(' ')
        .filter_map(|id| fs::read_to_string(format!("/proc/{id}/cmdline")).ok())
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn an_rtsp_stream_plays_and_returns_after_its_server_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&video(folder.path(), 120, "-g 10 -tune zerolatency", "first.mkv"), 0);
    let mut camera = open(&settings(server.url(PASSWORD, "live"))).unwrap();
    assert_eq!((camera.name(), camera.is_live()), ("rtsp://***".into(), true));
    assert_near(frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0, BLUE, 6);
    let command_lines = children();
    let ffmpegs: Vec<_> = command_lines.lines().filter(|line| line.starts_with("ffmpeg")).collect();
    assert!(!ffmpegs.is_empty() && ffmpegs.iter().all(|line| !line.contains("s3cr")));

    let (port, mirrored) = (server.port, video(folder.path(), 120, "-g 10 -tune zerolatency -vf hflip", "second.mkv"));
    drop(server);
    let _server = Server::start(&mirrored, port);
    assert!((0..100).any(|_| frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0[0] > 200));
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn an_rtsp_fault_names_its_fix_and_never_the_password() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&video(folder.path(), 1, "-g 10", "clip.mkv"), 0);
    let check = |url: &str, fix: &str| {
        let message = format!("{:#}", play(url).unwrap_err());
        assert!(message.contains(fix) && !message.contains("s3cr") && !message.contains("admin"), "{message}");
    };
    check(&server.url("s3cr@t-but-wrong", "live"), "check the user name and the password");
    check(&server.url(PASSWORD, "elsewhere"), "check the stream's path");
    let url = server.url(PASSWORD, "live");
    drop(server);
    check(&url, "that the stream is turned on");
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn a_camera_that_answers_tcp_with_udp_plays() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&video(folder.path(), 60, "-g 10 -tune zerolatency", "clip.mkv"), 0);
    let (relay, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
    let url = server.url(PASSWORD, "live").replace(&port.to_string(), &relay.local_addr().unwrap().port().to_string());
    // The server hears every request for TCP as one for UDP.
    thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let (mut answers, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut answers, &mut back));
            for line in BufReader::new(client).lines().map_while(Result::ok) {
                let is_tcp = line.starts_with("Transport: RTP/AVP/TCP");
                write!(server, "{}\r\n", if is_tcp { "Transport: RTP/AVP;unicast;client_port=2-3" } else { &line })
                    .ok();
            }
        }
    });
    let mut camera = open(&settings(url)).unwrap();
    assert_near(frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0, BLUE, 6);
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn h265_that_is_joined_between_key_frames_does_not_start_grey() {
    let folder = tempfile::tempdir().unwrap();
    let options = "-c:v libx265 -tune zerolatency -x265-params keyint=30:log-level=none";
    let server = Server::start_with(&video(folder.path(), 20, options, "clip.mkv"), 0, &["h265-joined-late"]);
    let mut camera = open(&settings(server.url(PASSWORD, "live"))).unwrap();
    assert_near(frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0, BLUE, 6);
}

/// The address of a server that gives `answer` each request's first line.
fn http_server(answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            answer(&request[0], &mut client).ok();
        }
    });
    address
}

fn send_mjpeg(client: &mut TcpStream, jpeg: &[u8], pause: Duration) -> io::Result<()> {
    client.write_all(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n")?;
    let head = format!("--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n", jpeg.len());
    let part = [head.as_bytes(), jpeg, b"\r\n"].concat();
    loop {
        client.write_all(&part)?;
        thread::sleep(pause);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn mjpeg_over_http_plays_and_its_faults_show_no_password() {
    let folder = tempfile::tempdir().unwrap();
    let jpeg = fs::read(video(folder.path(), 1, "-frames:v 1", "frame.jpg")).unwrap();
    let server = http_server(move |request, client| match request.split(' ').nth(1) {
        Some("/video?loginpas=s3cret") => send_mjpeg(client, &jpeg, Duration::from_millis(40)),
        Some("/snapshot") => client.write_all(&[b"HTTP/1.0 200 OK\r\n\r\n", &jpeg[..]].concat()),
        _ => write!(client, "HTTP/1.0 404 {request}\r\n\r\n"),
    });
    let mut camera = open(&settings(format!("{server}/video?loginpas=s3cret"))).unwrap();
    assert_eq!((camera.name(), camera.is_live()), ("http://127.0.0.1".into(), true));
    assert_near(frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0, BLUE, 6);
    drop(camera);
    let message = format!("{:#}", play(format!("{server}/other?loginpas=s3cret")).unwrap_err());
    assert!(message.contains("check the stream's path") && !message.contains("s3cret"), "{message}");
    assert_fails(frame(&mut *open(&settings(format!("{server}/snapshot"))).unwrap()), "not an MJPEG stream");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_decoder_that_falls_behind_starts_afresh() {
    let folder = tempfile::tempdir().unwrap();
    let scene = "-f lavfi -i color=gray:1280x720,noise=alls=60 -frames:v 1";
    let jpeg = fs::read(ffmpeg(folder.path(), scene, "frame.jpg")).unwrap();
    let (connected, connections) = std::sync::mpsc::channel();
    let server = http_server(move |_, client| {
        connected.send(()).ok();
        send_mjpeg(client, &jpeg, Duration::ZERO)
    });
    let mut camera = open(&settings(server)).unwrap();
    connections.recv().unwrap();
    assert!((0..20_000).any(|_| frame(&mut *camera).unwrap().is_some() && connections.try_recv().is_ok()));
}
