//! All that the tracer knows of a processor: x86-64 and AArch64.

use framehop::UnwindRegsNative;
use nix::sys::ptrace;
use nix::unistd::Pid;

/// Those that the tracer needs.
#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// The number of the system call that the thread is in, if it is in one.
    pub call: libc::c_long,
    /// That call's first argument, on the way into it.
    pub argument: u64,
    pub for_unwinder: UnwindRegsNative,
}

/// Where a signal frame holds the interrupted stack pointer, counted from the stack pointer with
/// which the handler returns. The program counter follows it.
pub const SAVED_SP_OFFSET: u64 = if cfg!(target_arch = "x86_64") { 160 } else { 560 };

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn of(thread: Pid) -> Option<Self> {
        let all = ptrace::getregs(thread).ok()?;
        Some(Self {
            call: all.orig_rax as libc::c_long,
            argument: all.rdi,
            ..Self::new(all.rip, all.rsp, all.rbp)
        })
    }

    fn new(pc: u64, sp: u64, bp: u64) -> Self {
        Self { pc, sp, call: -1, argument: 0, for_unwinder: UnwindRegsNative::new(pc, sp, bp) }
    }

    /// The caller's, if a call has just been made and the callee has done nothing yet.
    pub fn before_call(self, read: impl Fn(u64) -> Option<u64>) -> Option<Self> {
        Some(Self::new(read(self.sp)?, self.sp.wrapping_add(8), self.for_unwinder.bp()))
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn of(thread: Pid) -> Option<Self> {
        let all = ptrace::getregs(thread).ok()?;
        // Addresses have 48 bits, and the rest may hold a signature.
        let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
        let for_unwinder =
            UnwindRegsNative::new_with_ptr_auth_mask(mask, all.regs[30], all.sp, all.regs[29]);
        Some(Self {
            pc: all.pc,
            sp: all.sp,
            call: all.regs[8] as libc::c_long,
            argument: all.regs[0],
            for_unwinder,
        })
    }

    /// The caller's, if a call has just been made and the callee has done nothing yet.
    pub fn before_call(self, _: impl Fn(u64) -> Option<u64>) -> Option<Self> {
        Some(Self { pc: self.for_unwinder.lr(), ..self })
    }
}

/// If a signal has made the thread's system call fail with `EINTR`, and `should` agrees, the call is
/// made again. Should a handler run first, the kernel still gives `EINTR`.
#[cfg(target_arch = "x86_64")]
pub fn restart_interrupted_call(thread: Pid, should: impl FnOnce() -> bool) {
    const ERESTARTNOHAND: i64 = 514;
    let Ok(mut all) = ptrace::getregs(thread) else { return };
    let is_in_call = all.orig_rax as i64 >= 0;
    if is_in_call && all.rax as i64 == -i64::from(libc::EINTR) && should() {
        all.rax = -ERESTARTNOHAND as u64;
        // It fails only if the thread was killed meanwhile.
        let _ = ptrace::setregs(thread, all);
    }
}

/// Here the result has overwritten the call's first argument, so it cannot be made again.
#[cfg(target_arch = "aarch64")]
pub fn restart_interrupted_call(_: Pid, _: impl FnOnce() -> bool) {}
