//! VISCA's messages, and the header that Sony puts before them over IP.

const END: u8 = 0xFF;
pub const POSITION_INQUIRY: [u8; 5] = [0x81, 0x09, 0x06, 0x12, END];

/// Payload types of Sony's header.
pub const COMMAND: [u8; 2] = [0x01, 0x00];
pub const INQUIRY: [u8; 2] = [0x01, 0x10];
pub const CONTROL: [u8; 2] = [0x02, 0x00];
pub const RESET_SEQUENCE: [u8; 1] = [0x01];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Sony,
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply<'a> {
    /// A command was taken.
    Acknowledgement,
    /// The answer to an inquiry. Each that is asked here has a length of its own.
    Answer(&'a [u8]),
    /// An error reply, in words that follow "the camera".
    Refusal(&'static str),
    /// The camera passes over every message until the sequence is reset.
    OutOfSequence,
}

pub fn with_header(kind: [u8; 2], sequence: u32, message: &[u8]) -> Vec<u8> {
    [&kind[..], &(message.len() as u16).to_be_bytes(), &sequence.to_be_bytes(), message].concat()
}

/// Each angle is two's complement, a nibble to a byte.
pub fn absolute_move(speeds: [u8; 2], units: [i16; 2]) -> Vec<u8> {
    let [pan, tilt] = units.map(|units| [12, 8, 4, 0].map(|shift| (units >> shift) as u8 & 0x0F));
    [&[0x81, 0x01, 0x06, 0x02][..], &speeds, &pan, &tilt, &[END]].concat()
}

/// A datagram shows its own framing, so a late one is still understood.
pub fn replies(datagram: &[u8]) -> (Framing, impl Iterator<Item = Reply<'_>>) {
    let (framing, messages) = match datagram {
        [0x01 | 0x02, _, _, _, _, _, _, _, messages @ ..] => (Framing::Sony, messages),
        messages => (Framing::Bare, messages),
    };
    let replies = messages.split_inclusive(|&byte| byte == END).filter_map(|message| match message {
        [0x90, 0x40..=0x4F, END] => Some(Reply::Acknowledgement),
        [0x90, 0x50, data @ .., END] if !data.is_empty() => Some(Reply::Answer(data)),
        // Code 4 only says that a newer move has replaced an older one.
        [0x90, 0x60..=0x6F, code, END] if *code != 0x04 => Some(Reply::Refusal(refusal(*code))),
        [0x0F, 0x01] => Some(Reply::OutOfSequence),
        _ => None,
    });
    (framing, replies)
}

fn refusal(code: u8) -> &'static str {
    match code {
        0x01 | 0x02 => "replies \"syntax error\"; is it a pan-tilt camera, and are `limits` within its travel?",
        0x03 => "replies \"command buffer full\"; is another controller using it?",
        0x41 => "replies \"command not executable\"; is it in standby, showing its menu, or tracking by itself?",
        _ => "replies with an error",
    }
}

/// Whether an answer is a position, of four or five digits to an angle.
pub fn is_position(answer: &[u8]) -> bool {
    matches!(answer.len(), 8..=10) && answer.iter().all(|&nibble| nibble <= 0x0F)
}

/// `None` unless the answer is a position of four digits to an angle.
pub fn position(answer: &[u8]) -> Option<[i16; 2]> {
    let word = |nibbles: &[u8]| nibbles.iter().fold(0, |word: i16, &nibble| word << 4 | i16::from(nibble));
    (answer.len() == 8 && is_position(answer)).then(|| [word(&answer[..4]), word(&answer[4..])])
}
