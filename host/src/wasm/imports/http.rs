use super::duration;
use crate::rig::Result;
use crate::rig::http::{Request, Response, ServerEvent};
use crate::wasm::bindings::wit::http;
use crate::wasm::store::State;

impl http::Host for State {
    fn send(&mut self, request: http::Request, timeout: u32) -> Result<http::Response> {
        let server = self.rig()?.server()?;
        let sent = server.http.send(request.into(), duration(timeout));
        let Response { status, headers, body } =
            sent.map_err(|error| server.before_ready(error))?;
        Ok(http::Response { status, headers, body })
    }

    fn follow(&mut self, request: http::Request, timeout: u32) -> Result<u32> {
        let server = self.rig()?.server()?;
        server
            .http
            .follow(request.into(), duration(timeout))
            .map_err(|error| server.before_ready(error))
    }

    fn next_event(&mut self, events: u32, timeout: u32) -> Result<Option<http::Event>> {
        let event = self.rig()?.server()?.http.next_event(events, duration(timeout))?;
        Ok(event.map(|ServerEvent { name, id, data }| http::Event { name, id, data }))
    }

    fn unfollow(&mut self, events: u32) -> Result<()> {
        self.rig()?.server()?.http.unfollow(events)
    }
}

impl From<http::Request> for Request {
    fn from(http::Request { method, path, headers, body }: http::Request) -> Self {
        Self { method, path, headers, body }
    }
}
