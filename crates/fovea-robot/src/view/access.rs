//! Decides who may see the camera and steer the head.

use std::net::{IpAddr, SocketAddr};

use super::http::Request;

pub(super) struct AccessControl {
    /// `None` on loopback, which only this machine can reach.
    token: Option<String>,
}

impl AccessControl {
    pub fn new(listener: SocketAddr) -> Self {
        Self { token: (!listener.ip().is_loopback()).then(|| format!("{:032x}", rand::random::<u128>())) }
    }

    pub fn link(&self, address: SocketAddr) -> String {
        let query = self.token.as_ref().map(|token| format!("?token={token}"));
        format!("http://{address}/{}", query.unwrap_or_default())
    }

    /// The error is for the person who asked. It holds no markup.
    pub fn admit(&self, request: &Request) -> Result<(), &'static str> {
        let host = request.header("host").unwrap_or_default();
        if !self.is_own_name(host) {
            return Err("Use the robot's IP address, as in the link that it printed");
        }
        let is_foreign = request.header("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host));
        // Another site may link to the page, but ask for nothing else.
        let is_cross_site =
            request.header("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
        // A page can send JSON to another site only after asking, and the answer is always no.
        let is_json = request.header("content-type").is_some_and(|kind| kind.starts_with("application/json"));
        if is_foreign || is_cross_site && request.path() != "/" || request.method != "GET" && !is_json {
            return Err("Only the robot's own page may ask this, and commands are JSON");
        }
        match &self.token {
            Some(token) if !is_same(token, request.parameter("token").unwrap_or_default()) => {
                Err("Each run has a new link. Open the one that the robot printed, or scan its code")
            }
            _ => Ok(()),
        }
    }

    /// Whether no other site could have pointed this `Host` at the robot.
    fn is_own_name(&self, host: &str) -> bool {
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
        let (name, is_open) = (name.to_lowercase(), self.token.is_some());
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => is_open || ip.is_loopback(),
            Err(_) => {
                name == "localhost" || is_open && !name.is_empty() && !name.trim_end_matches(".local").contains('.')
            }
        }
    }
}

/// Takes as long wherever the first wrong character is.
fn is_same(token: &str, given: &str) -> bool {
    let difference = token.bytes().zip(given.bytes()).fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
    token.len() == given.len() && difference == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(access: &AccessControl, line: &str, headers: &str) -> bool {
        let text = format!("{line} HTTP/1.1\r\n{}\r\n\r\n", headers.replace("; ", "\r\n"));
        access.admit(&Request::parse(text.as_bytes()).unwrap().unwrap()).is_ok()
    }

    #[test]
    fn loopback_serves_only_its_own_page() {
        let access = AccessControl::new("127.0.0.1:80".parse().unwrap());
        let json = "Host: localhost:80; Content-Type: application/json";
        assert!(admits(&access, "GET /state", "Host: [::1]:9000") && admits(&access, "POST /order", json));
        assert!(admits(&access, "POST /order", &format!("{json}; Origin: http://localhost:80")));
        assert!(admits(&access, "GET /", "Host: 127.0.0.1; Sec-Fetch-Site: cross-site"));
        for other in ["Origin: http://localhost:81", "Origin: null", "Sec-Fetch-Site: same-site"] {
            assert!(!admits(&access, "POST /order", &format!("{json}; {other}")), "{other}");
        }
        assert!(!admits(&access, "POST /order", "Host: localhost; Content-Type: text/plain"));
        for host in ["Host: other.example", "Host: localhost.example:80", "Host: robot", "Accept: */*"] {
            assert!(!admits(&access, "GET /", host), "{host}");
        }
    }

    #[test]
    fn any_other_address_needs_the_token_for_everything() {
        let access = AccessControl::new("0.0.0.0:80".parse().unwrap());
        let (token, host) = (access.token.as_ref().unwrap(), "Host: 192.0.2.7:80");
        assert!([host, "Host: robot.local"].iter().all(|host| admits(&access, &format!("GET /?token={token}"), host)));
        assert!(!admits(&access, &format!("GET /?token={token}"), "Host: other.example"));
        for query in ["", "?token=", &format!("?token={}", &token[..31]), &format!("?token={token}0")] {
            assert!(
                !admits(&access, &format!("GET /{query}"), host)
                    && !admits(&access, &format!("GET /{query}"), "Host: localhost")
            );
        }
    }
}
