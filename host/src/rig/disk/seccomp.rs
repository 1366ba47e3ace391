//! The seccomp filter that hands a program's file calls to the host. It needs no tracer, no root and
//! no preloaded library, and every process that the program starts inherits it.

use std::io;
use std::mem::offset_of;
use std::os::fd::RawFd;
use std::sync::Arc;

use libc::{c_long, seccomp_data, sock_filter};
use nix::errno::Errno;

use super::decode::{SYSTEM_CALLS, Shape, WRITING};

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
pub const NATIVE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;

#[derive(Clone)]
pub struct Filter(Arc<[sock_filter]>);

impl Filter {
    pub fn new(notes_reads: bool) -> io::Result<Self> {
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(libc::BPF_JEQ, NATIVE, 1, 0),
            give(NOTIFY),
            load(offset_of!(seccomp_data, nr)),
        ];
        let mut on = |number: c_long, body: &[sock_filter]| {
            program.push(jump(libc::BPF_JEQ, number as u32, 0, body.len() as u8));
            program.extend(body);
        };
        for &(number, shape) in SYSTEM_CALLS {
            match shape {
                Shape::Open { flags, .. } if !notes_reads => {
                    on(number, &when(flags, libc::BPF_JSET, WRITING as u32, NOTIFY));
                }
                Shape::Map => on(number, &when(3, libc::BPF_JSET, libc::MAP_SHARED as u32, NOTIFY)),
                _ => on(number, &[give(NOTIFY)]),
            }
        }
        // These would write around the link. Many systems lack them, so programs do without.
        let refuse = |errno: i32| libc::SECCOMP_RET_ERRNO | errno as u32;
        on(libc::SYS_io_uring_setup, &[give(refuse(libc::ENOSYS))]);
        on(libc::SYS_io_setup, &[give(refuse(libc::ENOSYS))]);
        on(
            libc::SYS_ioctl,
            &when(1, libc::BPF_JEQ, libc::FICLONE as u32, refuse(libc::EOPNOTSUPP)),
        );
        program.push(give(ALLOW));
        Ok(Self(program.into()))
    }

    /// Gives the listener's descriptor, which `exec` closes. It makes nothing but system calls.
    pub fn install(&self) -> io::Result<RawFd> {
        nix::sys::prctl::set_no_new_privs()?;
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // With the second flag, no signal interrupts a call that the host has taken. `interrupts.rs`
        // covers the time before that.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the program outlives the call, which only reads it.
        let listener = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        Ok(Errno::result(listener)? as RawFd)
    }
}

/// Gives `action` if the low half of an argument passes the test, and allows the call otherwise.
fn when(argument: usize, test: u32, value: u32, action: u32) -> [sock_filter; 4] {
    let offset = offset_of!(seccomp_data, args) + argument * size_of::<u64>();
    [load(offset), jump(test, value, 0, 1), give(action), give(ALLOW)]
}

fn load(offset: usize) -> sock_filter {
    let code = (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16;
    sock_filter { code, jt: 0, jf: 0, k: offset as u32 }
}

fn jump(test: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | test) as u16, jt: if_true, jf: if_false, k: value }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: action }
}
