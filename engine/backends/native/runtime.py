"""The little machine code that is the same for every graph. It goes down a table of kernels, and shares out large ones.

A row of the table is a kernel's address, the rows that follow if it returns true and false, its turns, the parts that
those are cut into, and the addresses of its views. A row without a kernel hands back to Python.

Threads meet at a board: the parts that are still to be taken, those that are finished, their row, and whether the run
is still on. Nobody waits for a thread that has taken no part, so one that is slow to wake holds nothing up.
"""

import os

HEAD = 5
"""The numbers in a row before the addresses."""
_YIELD = "SwitchToThread" if os.name == "nt" else "sched_yield"
_SHARED = f"""
declare i32 @{_YIELD}()

define internal i64 @field(ptr %row, i64 %place) nounwind {{
  %at = getelementptr i64, ptr %row, i64 %place
  %number = load atomic i64, ptr %at acquire, align 8
  ret i64 %number
}}

define internal i1 @take_turns(ptr %row, i64 %part, i64 %parts) nounwind {{
  %kernel = load ptr, ptr %row
  %addresses = getelementptr i64, ptr %row, i64 {HEAD}
  %turns = call i64 @field(ptr %row, i64 3)
  %before = mul i64 %turns, %part
  %through = add i64 %before, %turns
  %first = udiv i64 %before, %parts
  %end = udiv i64 %through, %parts
  %answer = call i1 %kernel(ptr %addresses, i64 %first, i64 %end)
  ret i1 %answer
}}

; Takes parts until the board's field has that number. It lets other programs run when there has long been none.
define internal void @help_until(ptr %board, i64 %place, i64 %wanted) nounwind {{
start:
  br label %look
look:
  %idle = phi i8 [0, %start], [0, %take], [0, %claim], [%longer, %wait], [0, %give_way]
  %state = call i64 @field(ptr %board, i64 %place)
  %is_over = icmp eq i64 %state, %wanted
  br i1 %is_over, label %leave, label %seek
seek:
  %left = call i64 @field(ptr %board, i64 0)
  %any = icmp sgt i64 %left, 0
  br i1 %any, label %claim, label %wait
claim:
  %part = sub i64 %left, 1
  %tried = cmpxchg ptr %board, i64 %left, i64 %part acq_rel acquire
  %is_ours = extractvalue {{i64, i1}} %tried, 1
  br i1 %is_ours, label %take, label %look
take:
  %address = call i64 @field(ptr %board, i64 2)
  %row = inttoptr i64 %address to ptr
  %parts = call i64 @field(ptr %row, i64 4)
  call i1 @take_turns(ptr %row, i64 %part, i64 %parts)
  %finished = getelementptr i64, ptr %board, i64 1
  atomicrmw add ptr %finished, i64 1 acq_rel
  br label %look
wait:
  %longer = add i8 %idle, 1
  %is_long = icmp eq i8 %longer, 0
  br i1 %is_long, label %give_way, label %look
give_way:
  call i32 @{_YIELD}()
  br label %look
leave:
  ret void
}}
"""

SERVE = (
    _SHARED
    + """
define void @NAME(ptr %board) nounwind {
  call void @help_until(ptr %board, i64 3, i64 0)
  ret void
}
"""
)

RUN = (
    _SHARED
    + f"""
define ptr @NAME(ptr %first, ptr %board) nounwind {{
start:
  br label %read
read:
  %row = phi ptr [%first, %start], [%following, %go_on]
  %kernel = load ptr, ptr %row
  %is_python = icmp eq ptr %kernel, null
  br i1 %is_python, label %leave, label %choose
choose:
  %parts.at = getelementptr i64, ptr %row, i64 4
  %parts = load i64, ptr %parts.at
  %is_large = icmp sgt i64 %parts, 1
  br i1 %is_large, label %share, label %alone
alone:
  %turns.at = getelementptr i64, ptr %row, i64 3
  %turns = load i64, ptr %turns.at
  %addresses = getelementptr i64, ptr %row, i64 {HEAD}
  %returned = call i1 %kernel(ptr %addresses, i64 0, i64 %turns)
  br label %go_on
share:
  %finished = getelementptr i64, ptr %board, i64 1
  %posted = getelementptr i64, ptr %board, i64 2
  store atomic i64 0, ptr %finished release, align 8
  store atomic ptr %row, ptr %posted release, align 8
  store atomic i64 %parts, ptr %board release, align 8
  call void @help_until(ptr %board, i64 1, i64 %parts)
  br label %go_on
go_on:
  %answer = phi i1 [%returned, %alone], [true, %share]
  %place = select i1 %answer, i64 1, i64 2
  %following.at = getelementptr i64, ptr %row, i64 %place
  %following = load ptr, ptr %following.at
  br label %read
leave:
  ret ptr %row
}}
"""
)

TEST = """
define i1 @NAME(ptr %addresses, i64 %first, i64 %end) nounwind {
  %at = load ptr, ptr %addresses
  %truth = load i8, ptr %at
  %is_true = icmp ne i8 %truth, 0
  ret i1 %is_true
}
"""
NEVER = "define i1 @NAME(ptr %addresses, i64 %first, i64 %end) nounwind { ret i1 false }"
"""The kernels of jumps, which are taken on false."""
