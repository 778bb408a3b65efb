"""Runs a system of equations forward on many lanes at once, by Dormand and Prince's 5(4) pair or as a map.

The lanes are copies of a few segments of a record. All take the same steps, which the first copy alone chooses, so the
difference of two copies is a smooth function of their constants: Bock's internal numerical differentiation.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, fmax, fmin, pow
from libc.string cimport memcpy

from .._kernels cimport aligned, apply, loops
from .._program cimport A, B, LOAD, LOOK_UP, OP, OUT, Program
from .._vectors cimport Size, padded

cdef enum:
    STAGES = 7
    STEPS_BETWEEN_SIGNALS = 1024

# Row s gives stage s from the earlier ones. The last stage is the step's end, and the last row its error.
cdef double[:, ::1] TABLEAU = np.array([
    [0, 0, 0, 0, 0, 0, 0],
    [1 / 5., 0, 0, 0, 0, 0, 0],
    [3 / 40., 9 / 40., 0, 0, 0, 0, 0],
    [44 / 45., -56 / 15., 32 / 9., 0, 0, 0, 0],
    [19372 / 6561., -25360 / 2187., 64448 / 6561., -212 / 729., 0, 0, 0],
    [9017 / 3168., -355 / 33., 46732 / 5247., 49 / 176., -5103 / 18656., 0, 0],
    [35 / 384., 0, 500 / 1113., 125 / 192., -2187 / 6784., 11 / 84., 0],
    [71 / 57600., 0, -71 / 16695., 71 / 1920., -17253 / 339200., 22 / 525., -1 / 40.],
])
cdef double[::1] STAGE_TIMES = np.array([0, 0.2, 0.3, 0.8, 8 / 9., 1, 1])
cdef double SAFETY = 0.9, LEAST_FACTOR = 0.2, MOST_FACTOR = 5, ERROR_EXPONENT = -0.2  # of the usual step control
# No step meets a tight tolerance across a jump, such as that of dry friction. A short one may err by this much.
cdef double ROUGH_TOLERANCE = 1e-3
cdef double LEAST_SHARE = 1e-12  # of an interval: a solution that needs shorter steps has blown up


@cython.final
cdef class Integrator:
    """The program's columns are the states, the inputs and the constants; its outputs are the states' rates, or their
    next values.

    From row r of the record to the next takes `intervals[r]`, in which the inputs go from `inputs[r]` up by
    `changes[r]`. Segment s runs from row `first[s]` over `counts[s]` rows. `scales` are the states' usual sizes.
    """

    cdef Program program
    cdef const double[::1] intervals, scales
    cdef const double[:, ::1] inputs, changes
    cdef const Size[::1] first, counts
    cdef Size states, driving, segments, copies, width
    cdef bint discrete
    # Each row of these is `width` lanes. Lane c·segments + s is copy c of segment s.
    cdef double[:, ::1] table, slots, state, rates, input_starts, input_changes, scratch
    cdef size_t[::1] addresses  # of each slot's values
    #: The evaluations of the program so far.
    cdef readonly Size evaluations

    def __cinit__(self, Program program, intervals, inputs, changes, first, counts, scales, Size copies,
                  Size constants, bint discrete):
        self.program, self.intervals, self.inputs, self.changes = program, intervals, inputs, changes
        self.first, self.counts, self.scales, self.copies, self.discrete = first, counts, scales, copies, discrete
        self.states, self.driving, self.segments = len(scales), inputs.shape[1], len(first)
        if program.columns > self.states + self.driving + constants or program.outputs.shape[0] != self.states:
            raise ValueError("the program does not match the states, inputs and constants")
        if LOOK_UP in np.asarray(program.steps)[:, OP]:
            raise ValueError("a system's constants cannot depend on a category")
        if not (len(intervals) == len(inputs) >= np.max(first + counts) and changes.shape == inputs.shape
                and np.min(first) >= 0 and np.min(counts) > 0 and len(counts) == self.segments and copies > 0):
            raise ValueError("the segments do not lie within the record")
        self.width = padded(copies * self.segments)
        self.table = aligned(self.states + self.driving + constants, self.width)
        self.slots = aligned(program.slots, self.width)
        self.state = aligned(self.states, self.width)
        self.rates = aligned(STAGES * self.states, self.width)
        self.input_starts = aligned(self.driving + 1, self.width)
        self.input_changes = aligned(self.driving + 1, self.width)
        self.scratch = aligned(2, self.width)  # the lanes' intervals, and a sum of stages
        self.addresses = np.zeros(program.slots, np.uintp)
        for slot in range(program.constants.shape[0]):
            loops.fill(&self.slots[slot, 0], program.constants[slot], self.width)
            self.addresses[slot] = <size_t>&self.slots[slot, 0]

    def run(self, starts, constants, double tolerance, double short_step, Size most_steps):
        """The states by copy, row of the segments and state. They are NaN from where a segment of the first copy
        blows up, or the steps run out.

        `starts` are by copy, segment and state; `constants` by copy. A step below `short_step` may be rough.
        """
        lanes = np.arange(self.width) % (self.copies * self.segments)
        np.asarray(self.state)[:] = starts.reshape(-1, self.states)[lanes].T
        np.asarray(self.table)[self.states + self.driving:] = constants[lanes // self.segments].T
        result = np.full((self.copies, np.sum(self.counts), self.states), np.nan)
        cdef double[:, :, ::1] out = result
        cdef Size row, rows = np.max(self.counts), steps_left = most_steps
        cdef double share = 1, longest
        with nogil:
            for row in range(rows):
                self.record(out, row)
                if row == rows - 1:
                    break
                longest = self.load(row)
                if self.discrete:
                    self.evaluate(0, &self.state[0, 0], &self.rates[0, 0])
                    self.copy_states(&self.state[0, 0], &self.rates[0, 0])
                    continue
                if row == 0 or self.driving:  # otherwise the last stage has left the rates
                    self.evaluate(0, &self.state[0, 0], &self.rates[0, 0])
                if not self.cross(&share, &steps_left, tolerance, short_step / longest):
                    break
        self.program.operators.raise_pending()
        return result

    cdef void record(self, double[:, :, ::1] out, Size row) noexcept nogil:
        cdef Size segment, copy, i, place = row
        for segment in range(self.segments):
            if row < self.counts[segment]:
                for copy in range(self.copies):
                    for i in range(self.states):
                        out[copy, place, i] = self.state[i, copy * self.segments + segment]
            place += self.counts[segment]

    cdef double load(self, Size row) noexcept nogil:
        """Each lane's interval and inputs; a segment that has ended stands still. Returns the longest interval."""
        cdef Size segment, lane, j, place
        cdef double interval, longest = 0
        for segment in range(self.segments):
            place = self.first[segment] + min(row, self.counts[segment] - 1)
            interval = self.intervals[place] if row + 1 < self.counts[segment] else 0
            longest = fmax(longest, interval)
            lane = segment
            while lane < self.width:
                self.scratch[0, lane] = interval
                for j in range(self.driving):
                    self.input_starts[j, lane] = self.inputs[place, j]
                    self.input_changes[j, lane] = self.changes[place, j]
                lane += self.segments
        return longest

    cdef int cross(self, double* share, Size* steps_left, double tolerance, double short_share) except -1 nogil:
        """Go to the end of the interval, in steps of about `share` of it. Says whether that worked."""
        cdef double done = 0, step, error, factor
        cdef bint is_last, accepted
        while done < 1:
            steps_left[0] -= 1
            if steps_left[0] < 0 or share[0] < LEAST_SHARE:
                return False
            if steps_left[0] % STEPS_BETWEEN_SIGNALS == 0:
                with gil:
                    PyErr_CheckSignals()
            is_last = share[0] >= 1 - done
            step = 1 - done if is_last else share[0]
            error = self.attempt(done, step)
            accepted = error <= (fmax(tolerance, ROUGH_TOLERANCE) if step <= short_share else tolerance)
            factor = fmin(fmax(SAFETY * pow(error / tolerance, ERROR_EXPONENT), LEAST_FACTOR), MOST_FACTOR)
            if accepted:
                done = 1 if is_last else done + step
                self.copy_states(&self.state[0, 0], &self.table[0, 0])
                self.copy_states(&self.rates[0, 0], &self.rates[(STAGES - 1) * self.states, 0])
                if not is_last or factor * step > share[0]:
                    share[0] = fmax(factor * step, fmin(2 * step, short_share))
            else:
                share[0] = fmax(factor * step, short_share) if step > short_share else step / 2
        return True

    cdef double attempt(self, double start, double step) noexcept nogil:
        """Leave a step's end in the table, and return its relative error."""
        cdef Size stage, i, lane
        cdef double error = 0, one
        cdef double* total = &self.scratch[1, 0]
        for stage in range(1, STAGES):
            for i in range(self.states):
                self.combine(stage, i, step)
                loops.add(&self.table[i, 0], &self.state[i, 0], total, 1, self.width)
            self.evaluate(start + STAGE_TIMES[stage] * step, &self.table[0, 0], &self.rates[stage * self.states, 0])
        for i in range(self.states):
            self.combine(STAGES, i, step)
            for lane in range(self.segments):
                one = fabs(total[lane]) / (self.scales[i] + fabs(self.state[i, lane]))
                if not one < INFINITY:
                    return INFINITY
                error = fmax(error, one)
        return error

    cdef inline void combine(self, Size row, Size i, double step) noexcept nogil:
        """The change of state i that a row of the tableau gives."""
        cdef double* total = &self.scratch[1, 0]
        cdef Size stage
        loops.scale(total, &self.rates[i, 0], TABLEAU[row, 0], self.width)
        for stage in range(1, row):
            if TABLEAU[row, stage]:
                loops.add(total, total, &self.rates[stage * self.states + i, 0], TABLEAU[row, stage], self.width)
        loops.multiply(total, total, &self.scratch[0, 0], step, self.width)

    cdef void evaluate(self, double share, const double* states, double* out) noexcept nogil:
        """The program's outputs at these states, and the inputs at this share of the interval."""
        cdef const double** at = <const double**>&self.addresses[0]
        cdef const int* step
        cdef Size s, width = self.width
        self.evaluations += 1
        for s in range(self.driving):
            loops.add(&self.table[self.states + s, 0], &self.input_starts[s, 0], &self.input_changes[s, 0], share,
                      width)
        for s in range(self.program.steps.shape[0]):
            step = &self.program.steps[s, 0]
            if step[OP] == LOAD:
                at[step[OUT]] = states + step[A] * width if step[A] < self.states else &self.table[step[A], 0]
            else:
                apply(&self.program.operators.ops[step[OP]], &self.slots[step[OUT], 0], at[step[A]], at[step[B]], 1,
                      width)
                at[step[OUT]] = &self.slots[step[OUT], 0]
        for s in range(self.states):
            memcpy(out + s * width, at[self.program.outputs[s]], width * sizeof(double))

    cdef inline void copy_states(self, double* to, const double* source) noexcept nogil:
        memcpy(to, source, self.states * self.width * sizeof(double))
