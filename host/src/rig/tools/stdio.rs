//! The tools over stdio. The target starts a small script as its server, and that script relays
//! its standard streams to a socket here.

use std::net::SocketAddr;
use std::sync::Arc;

use rmcp::ServiceExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::serve::Session;
use super::state::Shared;

/// The script sends this line at the end of its input, since bash cannot close half of a socket.
const END_OF_INPUT: &str = "end of input";
const BUFFER_BYTES: usize = 64 << 10;

/// It ends when its input or its connection does, as a real server would.
pub fn script(address: SocketAddr) -> String {
    format!(
        "#!/usr/bin/env bash\n\
         exec 3<>/dev/tcp/{}/{}\n\
         {{ cat; printf '\\n{END_OF_INPUT}\\n'; }} <&0 >&3 2>/dev/null &\n\
         exec cat <&3\n",
        address.ip(),
        address.port()
    )
}

pub async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    while let Some(Ok((socket, _))) = shared.stop.run_until_cancelled(listener.accept()).await {
        let (shared, cut) = (Arc::clone(&shared), shared.faults.borrow().cut.clone());
        tokio::spawn(async move {
            shared.stop.run_until_cancelled(cut.run_until_cancelled(serve(socket, &shared))).await
        });
    }
}

async fn serve(socket: TcpStream, shared: &Arc<Shared>) -> Option<()> {
    let ((input, output), (mut requests, incoming)) =
        (socket.into_split(), tokio::io::duplex(BUFFER_BYTES));
    let relay = async {
        let (mut lines, mut faults) = (BufReader::new(input).lines(), shared.faults.subscribe());
        while let Some(line) = lines.next_line().await.ok()?.filter(|line| line != END_OF_INPUT) {
            faults.wait_for(|it| !it.stalls).await.ok().filter(|it| !it.refuses).map(drop)?;
            requests.write_all(format!("{line}\n").as_bytes()).await.ok()?;
        }
        None
    };
    let session = async {
        Session::new(shared).serve((incoming, output)).await.ok()?.waiting().await.ok().map(drop)
    };
    tokio::select! {
        ended = relay => ended,
        ended = session => ended,
    }
}
