//! Finds where HTTP/1 messages begin and end in a stream, however reads split it (RFC 9112).

use httparse::{EMPTY_HEADER, Header, ParserConfig, Status};

/// A longer head or chunk line is taken for another protocol, which bounds the framer's memory.
const MAX_HEAD_BYTES: usize = 256 * 1024;
const MAX_HEADERS: usize = 256;

/// What a run of bytes is.
#[derive(Debug, PartialEq)]
pub enum Piece<H> {
    /// Part of what may turn out to be a head.
    PartOfHead,
    /// The rest of a head.
    Head(H),
    Body,
    /// Not HTTP, like everything after it.
    OtherProtocol,
}

#[derive(Debug, PartialEq)]
pub struct RequestHead {
    pub method: String,
    /// The path and query.
    pub target: String,
    /// The client expects the connection to close after the response.
    pub is_last: bool,
    /// The client may wait for `100 Continue` before it sends the body.
    pub expects_continue: bool,
}

#[derive(Debug, PartialEq)]
pub struct ResponseHead {
    pub status: u16,
    /// The connection now carries another protocol.
    pub switches_protocol: bool,
    pub stream: Option<StreamKind>,
}

/// A response that is a stream of events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StreamKind {
    ServerSent,
    WebSocket,
}

impl ResponseHead {
    /// Whether the real answer is still to come.
    pub fn is_interim(&self) -> bool {
        self.status < 200 && !self.switches_protocol
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Head,
    /// This many bytes of a body are left.
    Sized(u64),
    ChunkSize,
    /// This many bytes of a chunk are left, with its line end.
    Chunk(u64),
    Trailers,
    UntilClose,
    OtherProtocol,
}

struct NotHttp;

/// A head's length, its meaning and the state after it; or none if it is incomplete.
type Parsed<H> = Result<Option<(usize, H, State)>, NotHttp>;

/// Follows one direction of a connection.
#[derive(Default)]
pub struct Framer {
    state: State,
    /// The head or line that the last read left incomplete.
    partial: Vec<u8>,
}

impl Framer {
    /// Takes the next piece off `input`, which must not be empty, and returns its length.
    pub fn next_of_request(&mut self, input: &[u8]) -> (usize, Piece<RequestHead>) {
        self.next(input, parse_request)
    }

    /// The same for the response to a request with this method.
    pub fn next_of_response(&mut self, input: &[u8], method: &str) -> (usize, Piece<ResponseHead>) {
        self.next(input, |head| parse_response(head, method))
    }

    pub fn is_between_messages(&self) -> bool {
        self.state == State::Head && self.partial.is_empty()
    }

    /// An upper bound on how many of the next bytes are payload rather than framing.
    pub fn payload_ahead(&self) -> u64 {
        match self.state {
            State::Sized(left) => left,
            State::Chunk(left) => left.saturating_sub(2),
            State::UntilClose => u64::MAX,
            State::Head | State::ChunkSize | State::Trailers | State::OtherProtocol => 0,
        }
    }

    /// Whether a close now would complete the message rather than cut it short.
    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    /// Treats the rest of the stream as another protocol.
    pub fn stop_parsing(&mut self) {
        *self = Self { state: State::OtherProtocol, partial: Vec::new() };
    }

    fn next<H>(&mut self, input: &[u8], parse: impl Fn(&[u8]) -> Parsed<H>) -> (usize, Piece<H>) {
        let piece = match self.state {
            State::Head => self.head(input, parse),
            State::Sized(left) => Ok(self.count(input, left, State::Sized, State::Head)),
            State::Chunk(left) => Ok(self.count(input, left, State::Chunk, State::ChunkSize)),
            State::ChunkSize | State::Trailers => self.line(input),
            State::UntilClose => Ok((input.len(), Piece::Body)),
            State::OtherProtocol => Err(NotHttp),
        };
        piece.unwrap_or_else(|NotHttp| {
            self.stop_parsing();
            (input.len(), Piece::OtherProtocol)
        })
    }

    fn head<H>(
        &mut self,
        input: &[u8],
        parse: impl Fn(&[u8]) -> Parsed<H>,
    ) -> Result<(usize, Piece<H>), NotHttp> {
        let earlier = self.partial.len();
        let input = &input[..input.len().min(MAX_HEAD_BYTES - earlier)];
        // Nearly every head comes whole, and is parsed where it lies.
        let whole = if earlier == 0 { parse(input)? } else { None };
        let parsed = if whole.is_some() {
            whole
        } else {
            self.partial.extend_from_slice(input);
            parse(&self.partial)?
        };
        match parsed {
            Some((length, head, body)) => {
                self.partial.clear();
                self.state = body;
                Ok((length - earlier, Piece::Head(head)))
            }
            None if self.partial.len() < MAX_HEAD_BYTES => Ok((input.len(), Piece::PartOfHead)),
            None => Err(NotHttp),
        }
    }

    fn count<H>(
        &mut self,
        input: &[u8],
        left: u64,
        more: fn(u64) -> State,
        then: State,
    ) -> (usize, Piece<H>) {
        let taken = left.min(input.len() as u64);
        self.state = if taken == left { then } else { more(left - taken) };
        (taken as usize, Piece::Body)
    }

    fn line<H>(&mut self, input: &[u8]) -> Result<(usize, Piece<H>), NotHttp> {
        let end = memchr::memchr(b'\n', input);
        let length = end.map_or(input.len(), |end| end + 1);
        if self.partial.len() + length > MAX_HEAD_BYTES {
            return Err(NotHttp);
        }
        self.partial.extend_from_slice(&input[..length]);
        if end.is_some() {
            self.state = match self.state {
                State::Trailers if self.partial.trim_ascii().is_empty() => State::Head,
                State::Trailers => State::Trailers,
                _ => match httparse::parse_chunk_size(&self.partial) {
                    Ok(Status::Complete((_, 0))) => State::Trailers,
                    Ok(Status::Complete((_, size))) => State::Chunk(size.saturating_add(2)),
                    _ => return Err(NotHttp),
                },
            };
            self.partial.clear();
        }
        Ok((length, Piece::Body))
    }
}

/// Whether `start` begins as requests usually do. The grammar alone is no guide: to httparse, any
/// word may yet become a method.
pub fn resembles_a_request(start: &[u8]) -> bool {
    const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
    let mut words = start.splitn(2, |&byte| byte == b' ');
    let (first, rest) = (words.next().unwrap_or_default(), words.next());
    match rest {
        None => METHODS.iter().any(|method| method.as_bytes().starts_with(first)),
        Some([]) => METHODS.iter().any(|method| method.as_bytes() == first),
        // httparse has refused by now a whole first line that does not end in a version.
        Some(rest) => rest.starts_with(b"/") || rest.contains(&b'\n'),
    }
}

fn parse_request(bytes: &[u8]) -> Parsed<RequestHead> {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let Status::Complete(length) = request.parse(bytes).map_err(|_| NotHttp)? else {
        return Ok(None);
    };
    let has = |name: &str, token: &str| {
        tokens(request.headers, name).any(|value| value.eq_ignore_ascii_case(token.as_bytes()))
    };
    let head = RequestHead {
        method: request.method.ok_or(NotHttp)?.to_owned(),
        target: without_host(request.path.ok_or(NotHttp)?).to_owned(),
        is_last: request.version == Some(0) || has("connection", "close"),
        expects_continue: has("expect", "100-continue"),
    };
    Ok(Some((length, head, declared_body(request.headers)?.unwrap_or(State::Head))))
}

fn parse_response(bytes: &[u8], method: &str) -> Parsed<ResponseHead> {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let parsed = ParserConfig::default()
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .parse_response(&mut response, bytes);
    let Status::Complete(length) = parsed.map_err(|_| NotHttp)? else {
        return Ok(None);
    };
    let status = response.code.ok_or(NotHttp)?;
    let switches_protocol = status == 101 || (method == "CONNECT" && status / 100 == 2);
    let body = if switches_protocol {
        State::UntilClose
    } else if has_body(method, status) {
        declared_body(response.headers)?.unwrap_or(State::UntilClose)
    } else {
        State::Head
    };
    let begins = |name, start: &str| {
        tokens(response.headers, name)
            .any(|value| value.to_ascii_lowercase().starts_with(start.as_bytes()))
    };
    let stream = match switches_protocol {
        true => begins("upgrade", "websocket").then_some(StreamKind::WebSocket),
        false => begins("content-type", "text/event-stream").then_some(StreamKind::ServerSent),
    };
    Ok(Some((length, ResponseHead { status, switches_protocol, stream }, body)))
}

/// Whether a response can have a body, whatever its headers say.
pub fn has_body(method: &str, status: u16) -> bool {
    method != "HEAD" && !matches!(status, ..200 | 204 | 304)
}

fn declared_body(headers: &[Header<'_>]) -> Result<Option<State>, NotHttp> {
    if let Some(coding) = tokens(headers, "transfer-encoding").last() {
        return Ok(coding.eq_ignore_ascii_case(b"chunked").then_some(State::ChunkSize));
    }
    let Some(length) = tokens(headers, "content-length").next() else {
        return Ok(None);
    };
    match str::from_utf8(length).ok().and_then(|length| length.parse().ok()).ok_or(NotHttp)? {
        0 => Ok(Some(State::Head)),
        length => Ok(Some(State::Sized(length))),
    }
}

/// The comma-separated values of all headers with this name.
fn tokens<'a>(headers: &'a [Header<'a>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .flat_map(|header| header.value.split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
}

/// A client may send a whole URL where the path goes.
fn without_host(target: &str) -> &str {
    match target.strip_prefix("http://") {
        Some(rest) => rest.find('/').map_or("/", |path| &rest[path..]),
        None => target,
    }
}
