"""The hill climber of Figure 1 in Kubalík and Babuška (2015), shared by the paper's variants and the default search."""

from libc.math cimport INFINITY

from ._core cimport cell_of
from ._random cimport below

cdef struct Total:
    int non_finite
    double finite


cdef Total total_fitness(Graph graph) noexcept nogil:
    cdef Total total = Total(0, 0)
    cdef int node
    for node in range(graph.size):
        if cell_of(graph, node).fitness < INFINITY:
            total.finite += cell_of(graph, node).fitness
        else:
            total.non_finite += 1
    return total


cdef inline bint no_worse(Total new, Total old) noexcept nogil:
    return new.non_finite < old.non_finite or (new.non_finite == old.non_finite and new.finite <= old.finite)


cdef class Climber:
    cdef void climb(self, long long iterations) noexcept nogil:
        cdef long long last = self.iterations + iterations
        cdef double best_so_far
        cdef Total total = Total(0, 0)
        cdef bint accepted
        cdef int n
        while self.iterations < last:
            self.iterations += 1
            best_so_far = cell_of(self.graph, self.graph.best).fitness
            if self.by_sum:
                total = total_fitness(self.graph)
            for n in range(1 + below(&self.graph.random, self.up_to_n)):
                self.mutate(n)
            if self.by_sum:
                accepted = self.graph.refresh(INFINITY) and no_worse(total_fitness(self.graph), total)
            else:
                accepted = (self.graph.refresh(best_so_far)
                            and cell_of(self.graph, self.graph.best).fitness <= best_so_far)
            if not accepted:
                self.graph.revert()
                continue
            self.graph.commit()
            if self.kept(cell_of(self.graph, self.graph.best).fitness < best_so_far):
                return

    cdef void mutate(self, int n) noexcept nogil:
        pass

    cdef bint kept(self, bint improved) noexcept nogil:
        return False
