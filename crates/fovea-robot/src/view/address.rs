//! Where the view listens, and how a phone is told.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Context, Result};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

const PORT: u16 = 8420;

/// `PORT`, `IP` or `IP:PORT`. With no IP it is loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewAddress(pub SocketAddr);

impl FromStr for ViewAddress {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase().replace("localhost", "127.0.0.1");
        let port =
            || text.strip_prefix(':').unwrap_or(&text).parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
        let ip = || text.trim_matches(['[', ']']).parse::<IpAddr>().ok().map(|ip| (ip, PORT).into());
        let address = text.parse().ok().or_else(port).or_else(ip);
        address.map(Self).context("it must be a port, an IP address or IP:PORT; 0.0.0.0 lets a phone in")
    }
}

/// The addresses at which a listener can be reached. A phone is likeliest to be on the first.
pub(super) fn reachable(listener: SocketAddr) -> Result<Vec<SocketAddr>> {
    if !listener.ip().is_unspecified() {
        return Ok(vec![listener]);
    }
    let mut interfaces = if_addrs::get_if_addrs().context("cannot list this machine's addresses")?;
    interfaces.retain(|interface| interface.ip().is_ipv4());
    let is_named = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    interfaces.sort_by_key(|it| (it.is_loopback(), !is_named(&it.name, &["wl"]), !is_named(&it.name, &["en", "eth"])));
    Ok(interfaces.iter().map(|interface| (interface.ip(), listener.port()).into()).collect())
}

/// Lines of blocks, to be shown in white on black.
pub fn qr_code(link: &str) -> Result<String> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_says_so_leaves_loopback() {
        let address = |text: &str| text.parse::<ViewAddress>().map(|ViewAddress(address)| address.to_string()).ok();
        for text in ["8420", ":8420", "LocalHost", "localhost:8420", " 127.0.0.1 "] {
            assert_eq!(address(text).as_deref(), Some("127.0.0.1:8420"));
        }
        assert_eq!(address("0.0.0.0").as_deref(), Some("0.0.0.0:8420"));
        assert_eq!(address("[::1]").as_deref(), Some("[::1]:8420"));
        assert_eq!([address(""), address("70000"), address("robot")], [None, None, None]);
    }
}
