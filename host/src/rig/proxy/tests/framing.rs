//! Message boundaries do not depend on how reads split the stream.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::rig::proxy::framing::{Framer, Piece};
use crate::util::fixed_cases::fixed_cases;

/// A head and its body. Some bodies look like the start or end of a message.
type Message = (&'static str, &'static str);

const REQUESTS: &[Message] = &[
    ("GET / HTTP/1.1\r\n\r\n", ""),
    ("\r\nGET /bare-newlines HTTP/1.0\nhost: x\n\n", ""),
    ("POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n", ""),
    ("POST / HTTP/1.1\r\ncontent-length: 18\r\n\r\n", "GET / HTTP/1.1\r\n\r\n"),
    (
        "PUT / HTTP/1.1\r\ncontent-length: 1\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n",
        "5;a=b\r\n0\r\n\r\n\r\nA\r\n0123456789\r\n0\r\nsum: 1\r\n\r\n",
    ),
];

const RESPONSES: &[Message] = &[
    ("HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n", ""),
    ("HTTP/1.1 204\r\n\r\n", ""),
    ("HTTP/1.1 304 Not Modified\r\ntransfer-encoding: chunked\r\n\r\n", ""),
    ("HTTP/1.1 200 OK\r\nfolded: a\r\n b\r\ncontent-length: 4\r\n\r\n", "\r\n\r\n"),
    ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n", "1\r\n\n\r\n0\r\n\r\n"),
];

/// Where heads end, and where messages end, if reads have these sizes in turn.
fn boundaries<H>(
    mut stream: &[u8],
    sizes: &[usize],
    next: impl Fn(&mut Framer, &[u8]) -> (usize, Piece<H>),
) -> (Vec<usize>, Vec<usize>) {
    let (mut framer, mut position) = (Framer::default(), 0);
    let (mut heads, mut ends) = (Vec::new(), Vec::new());
    for &size in sizes.iter().cycle() {
        let mut read = stream.split_off(..size.min(stream.len())).unwrap();
        while !read.is_empty() {
            let (length, piece) = next(&mut framer, read);
            (read, position) = (&read[length..], position + length);
            heads.extend(matches!(piece, Piece::Head(_)).then_some(position));
            ends.extend(framer.is_between_messages().then_some(position));
        }
        if stream.is_empty() {
            break;
        }
    }
    (heads, ends)
}

/// The stream of these messages, and its true boundaries.
fn joined(messages: &[Message]) -> (Vec<u8>, (Vec<usize>, Vec<usize>)) {
    let (mut stream, mut heads, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for (head, body) in messages {
        stream.extend(head.bytes());
        heads.push(stream.len());
        stream.extend(body.bytes());
        ends.push(stream.len());
    }
    (stream, (heads, ends))
}

fn some_of(messages: &'static [Message]) -> impl Strategy<Value = Vec<Message>> {
    prop::collection::vec(select(messages), 1..6)
}

fn read_sizes() -> impl Strategy<Value = Vec<usize>> {
    subsequence(vec![1, 1, 2, 3, 5, 17, 40, 500], 1..5).prop_shuffle()
}

proptest! {
    #![proptest_config(fixed_cases(ProptestConfig::default().cases))]

    #[test]
    fn any_split_of_requests_gives_their_boundaries(sent in some_of(REQUESTS), sizes in read_sizes()) {
        let (stream, truth) = joined(&sent);
        prop_assert_eq!(boundaries(&stream, &sizes, Framer::next_of_request), truth);
    }

    #[test]
    fn any_split_of_responses_gives_their_boundaries(sent in some_of(RESPONSES), sizes in read_sizes()) {
        let (stream, truth) = joined(&sent);
        let next = |framer: &mut Framer, read: &[u8]| framer.next_of_response(read, "GET");
        prop_assert_eq!(boundaries(&stream, &sizes, next), truth);
    }

    #[test]
    fn any_split_of_a_damaged_stream_gives_the_same_boundaries(
        sent in some_of(REQUESTS),
        damage: (prop::sample::Index, u8),
        sizes in read_sizes(),
    ) {
        let (mut stream, _) = joined(&sent);
        *damage.0.get_mut(&mut stream) = damage.1;
        let whole = boundaries(&stream, &[usize::MAX], Framer::next_of_request);
        prop_assert_eq!(boundaries(&stream, &sizes, Framer::next_of_request), whole);
    }
}

#[test]
fn an_endless_head_is_taken_for_another_protocol() {
    let mut framer = Framer::default();
    let word = [b'A'; 64 * 1024];
    let pieces: Vec<_> = (0..8).map(|_| framer.next_of_request(&word)).collect();
    assert_eq!(pieces[0], (word.len(), Piece::PartOfHead));
    assert_eq!(pieces[7], (word.len(), Piece::OtherProtocol));
}
