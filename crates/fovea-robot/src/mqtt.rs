//! Tells other programs of the target over MQTT. The loop only queues; a thread of its own talks to the broker.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crossbeam_channel::{Receiver, Sender};
use rumqttc::{Client, Connection, Event, LastWill, MqttOptions, Packet, QoS};
use serde_json::{Value, json};

use crate::report::Tracks;
use crate::robot::{Moment, Stop, Warning};
use crate::run::{self, Sink};

const PORT: u16 = 1883;
const KEEP_ALIVE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);

/// The longest that the start and the end of a run wait for the broker.
const PATIENCE: Duration = Duration::from_secs(1);

/// The messages that may wait for the thread, and the newest events that are kept through an outage.
const QUEUE: usize = 64;
const KEPT_EVENTS: usize = 16;

const OFFLINE: &str = "offline";
const NO_WARNING: &str = "none";

/// `[mqtt://][USER[:PASSWORD]@]HOST[:PORT]`. It has no `Debug`, which would show the password.
#[derive(Clone, PartialEq)]
pub struct Broker {
    host: String,
    port: u16,
    user: Option<String>,
    password: Option<String>,
}

impl Broker {
    /// `password` serves if the address has none. No error quotes either.
    pub fn parse(address: &str, password: Option<String>) -> Result<Self> {
        let (scheme, rest) = address.trim().split_once("://").unwrap_or(("mqtt", address.trim()));
        let is_plain = ["mqtt", "tcp"].iter().any(|plain| scheme.eq_ignore_ascii_case(plain));
        ensure!(is_plain, "the broker's address must start with mqtt://; for TLS, bridge through a local broker");
        let (login, place) = rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
        let place = place.trim_end_matches('/');
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().context("the broker's port is not a number up to 65535")?),
            None => (place, PORT),
        };
        let is_name = !host.is_empty() && !host.contains(['/', ':', ' ']);
        ensure!(is_name || host.starts_with('['), "the broker's address must be [USER[:PASSWORD]@]HOST[:PORT]");
        let (user, password) = match login.and_then(|login| login.split_once(':')) {
            Some((user, typed)) => (Some(user), Some(typed.to_owned())),
            None => (login, password),
        };
        Ok(Self { host: host.to_owned(), port, user: user.map(str::to_owned), password })
    }
}

/// A name as one level of a topic: whatever would end the level or act as a wildcard is written as in a URL.
fn level(name: &str) -> String {
    // A broker drops a client whose topic holds a control character or one of Unicode's non-characters.
    let is_unassignable = |c: char| ('\u{FDD0}'..='\u{FDEF}').contains(&c) || u32::from(c) & 0xFFFE == 0xFFFE;
    let escape = |c: char| match "/+#%".contains(c) || c.is_control() || is_unassignable(c) {
        true => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
        false => c.to_string(),
    };
    name.chars().map(escape).collect()
}

/// Publishes under `fovea-edge/NAME/`. Dropping it says goodbye.
pub struct Publisher {
    client: Client,
    prefix: String,
    /// Counts the connections. 0 while there is none.
    session: Arc<AtomicU32>,
    /// Closes when the thread ends.
    news: Receiver<()>,
    stop: Stop,
    /// The last message about the target, while it is tracked.
    tracked: Option<Value>,
    events: VecDeque<Value>,
    /// The status and the warning that were published, and in which session.
    status: (&'static str, Option<Warning>, u32),
}

impl Publisher {
    /// A broker that cannot be reached is no error: it is tried again every second.
    pub fn start(broker: Broker, name: &str) -> Result<Self> {
        let (prefix, place) = (format!("fovea-edge/{}", level(name)), format!("{}:{}", broker.host, broker.port));
        let mut options = MqttOptions::new(format!("fovea{:016x}", rand::random::<u64>()), broker.host, broker.port);
        options.set_keep_alive(KEEP_ALIVE);
        options.set_last_will(LastWill::new(format!("{prefix}/status"), OFFLINE, QoS::AtLeastOnce, true));
        if let Some(user) = broker.user {
            options.set_credentials(user, broker.password.unwrap_or_default());
        }
        let ((client, connection), (sender, news)) = (Client::new(options, QUEUE), crossbeam_channel::bounded(1));
        let (session, stop) = (Arc::<AtomicU32>::default(), Stop::default());
        let link = BrokerLink { place, session: Arc::clone(&session), news: sender, stop: stop.clone() };
        // Never joined: looking up a name, or a broker that does not answer, can keep it for long.
        std::thread::Builder::new().name("mqtt".into()).spawn(move || link.keep_up(connection))?;
        news.recv_timeout(PATIENCE).ok();
        Ok(Self {
            client,
            prefix,
            session,
            news,
            stop,
            tracked: None,
            events: VecDeque::new(),
            status: (OFFLINE, None, 0),
        })
    }

    /// Never waits. A bearing that cannot go now is dropped, since it would be stale.
    fn step(&mut self, moment: &Moment) {
        let is_another = self.tracked.as_ref().is_some_and(|last| last["id"] != json!(moment.decision.followed));
        if moment.is_first || !moment.is_tracking() || is_another {
            self.lose(Some(moment), moment.warning());
        }
        if moment.is_tracking() {
            let message = describe(moment);
            if self.tracked.is_none() {
                self.queue("found", message.clone());
            }
            self.tracked = Some(message);
        }
        if self.catch_up(if moment.is_tracking() { "tracking" } else { "searching" }, moment.warning())
            && let Some(message) = &self.tracked
        {
            self.publish("bearing", QoS::AtMostOnce, &message.to_string());
        }
    }

    /// A camera that is away tracks nothing.
    fn camera_away(&mut self) {
        self.lose(None, Some(Warning::NoFrames));
        self.catch_up("searching", Some(Warning::NoFrames));
    }

    /// The event tells where the target was last seen, and when it was given up.
    fn lose(&mut self, moment: Option<&Moment>, warning: Option<Warning>) {
        let Some(mut message) = self.tracked.take() else { return };
        (message["seen"], message["tracks"]) = (false.into(), json!([]));
        if let Some(moment) = moment {
            (message["t"], message["frame"]) = (moment.sight.time.0.into(), moment.frame.into());
        }
        if let Some(warning) = warning {
            message["warning"] = warning.name().into();
        }
        self.queue("lost", message);
    }

    fn queue(&mut self, event: &str, mut message: Value) {
        message["event"] = event.into();
        if self.events.len() == KEPT_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(message);
    }

    /// Publishes the events that wait, and the status if the broker does not have it. Returns whether all went.
    fn catch_up(&mut self, status: &'static str, warning: Option<Warning>) -> bool {
        let now = (status, warning, self.session.load(Ordering::Relaxed));
        if now.2 == 0 {
            return false;
        }
        while self.events.front().is_some_and(|event| self.publish("event", QoS::AtLeastOnce, &event.to_string())) {
            self.events.pop_front();
        }
        let has_warning = (self.status.1, self.status.2) == (now.1, now.2);
        if self.status != now
            && (has_warning || self.publish("warning", QoS::AtLeastOnce, warning.map_or(NO_WARNING, Warning::name)))
            && self.publish("status", QoS::AtLeastOnce, status)
        {
            self.status = now;
        }
        self.events.is_empty()
    }

    fn publish(&self, topic: &str, quality: QoS, payload: &str) -> bool {
        let is_retained = matches!(topic, "status" | "warning");
        self.client.try_publish(format!("{}/{topic}", self.prefix), quality, is_retained, payload).is_ok()
    }
}

impl Sink for Publisher {
    fn take(&mut self, event: run::Event) -> Result<()> {
        match event {
            run::Event::Frame(moment) => self.step(moment),
            run::Event::CameraAway(_) => self.camera_away(),
            _ => {}
        }
        Ok(())
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        self.lose(None, None);
        self.stop.ask();
        // Without a goodbye, the broker publishes the will.
        if self.catch_up(OFFLINE, None) && self.status.0 == OFFLINE && self.client.try_disconnect().is_ok() {
            while self.news.recv_timeout(PATIENCE).is_ok() {}
        }
    }
}

fn describe(moment @ Moment { frame, sight, target, decision, .. }: &Moment) -> Value {
    let mut message = json!(Tracks::new(moment));
    for (key, value) in [
        ("target", json!(Some(target).filter(|target| !target.is_empty()))),
        ("frame", json!(frame)),
        ("t", json!(sight.time)),
        ("pan", json!(decision.bearing.pan)),
        ("tilt", json!(decision.bearing.tilt)),
        ("x", json!(decision.at.x)),
        ("y", json!(decision.at.y)),
        ("probability", json!(decision.probability)),
    ] {
        message[key] = value;
    }
    message
}

/// The thread's end.
struct BrokerLink {
    place: String,
    session: Arc<AtomicU32>,
    /// Is told how each attempt to connect went.
    news: Sender<()>,
    stop: Stop,
}

impl BrokerLink {
    fn keep_up(self, mut connection: Connection) {
        let (mut sessions, mut is_down) = (0, false);
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    (sessions, is_down) = (sessions + 1, false);
                    log::info!("publishing to the MQTT broker {}", self.place);
                    self.announce(sessions);
                }
                Ok(_) => {}
                Err(_) if self.stop.is_asked() => return,
                Err(error) => {
                    if !std::mem::replace(&mut is_down, true) {
                        log::warn!("the MQTT broker {} cannot be used, and will be tried again: {error}", self.place);
                    }
                    self.announce(0);
                    std::thread::sleep(RETRY);
                }
            }
        }
    }

    fn announce(&self, session: u32) {
        self.session.store(session, Ordering::Relaxed);
        self.news.try_send(()).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_write_it() {
        let parts = |text| {
            let Broker { host, port, user, password } = Broker::parse(text, Some("kept".into())).unwrap();
            format!("{host} {port} {} {}", user.unwrap_or_default(), password.unwrap())
        };
        assert_eq!(parts("localhost"), "localhost 1883  kept");
        assert_eq!(parts(" MQTT://bot@hub.local:1884/ "), "hub.local 1884 bot kept");
        assert_eq!(parts("bot:p@s/s:@[::1]"), "[::1] 1883 bot p@s/s:");
        for wrong in ["mqtts://bot:secret@hub", "bot:secret", "bot:secret@", "bot:secret@hub/topic", "::1"] {
            assert!(Broker::parse(wrong, None).is_err_and(|error| !format!("{error:#}").contains("secret")), "{wrong}");
        }
    }

    #[test]
    fn a_name_stays_one_level_of_a_topic() {
        assert_eq!(level("Zoë's a/b+#%\0\u{FFFF}"), "Zoë's a%2Fb%2B%23%25%00%EF%BF%BF");
    }
}
