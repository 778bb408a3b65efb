# Written by tools/polynomials. Terms go in pairs, which halves the chain of operations that wait for each other.


cdef inline double exp_tail(double x) noexcept nogil:
    """(exp(x) - 1 - x)/x² to 1.0e-16 for |x| up to 0.347."""
    cdef double total = 2.7620201591031547e-07 + x * 2.5100472505695006e-08
    total = total * (x * x) + (2.4801521057868204e-05 + x * 2.7557268276905696e-06)
    total = total * (x * x) + (0.0013888888917367081 + x * 0.00019841269863171557)
    total = total * (x * x) + (0.041666666666623824 + x * 0.008333333333330039)
    total = total * (x * x) + (0.5000000000000001 + x * 0.16666666666666669)
    return total


cdef inline double sin_tail(double z) noexcept nogil:
    """(sin(x) - x)/x³, where z = x², to 3.0e-19 for |x| up to 1.572."""
    cdef double total = -7.643957622560617e-13 + z * 2.7312868913092307e-15
    total = total * (z * z) + (-2.505210761086116e-08 + z * 1.6058976915095007e-10)
    total = total * (z * z) + (-0.00019841269841254795 + z * 2.7557319219115013e-06)
    total = total * (z * z) + (-0.16666666666666666 + z * 0.008333333333333316)
    return total


cdef inline double cos_tail(double z) noexcept nogil:
    """(cos(x) - 1)/x², where z = x², to 2.0e-19 for |x| up to 0.786."""
    cdef double total = -1.1367793938832811e-11
    total = total * (z * z) + (-2.7557315544387844e-07 + z * 2.087588326175103e-09)
    total = total * (z * z) + (-0.0013888888888880693 + z * 2.4801587293630193e-05)
    total = total * (z * z) + (-0.5 + z * 0.04166666666666664)
    return total


cdef inline double asin_tail(double z) noexcept nogil:
    """(asin(x) - x)/x³, where z = x², to 2.0e-17 for |x| up to 0.500."""
    cdef double total = 0.02886102605393386
    total = total * (z * z) + (0.01749361600760862 + z * -0.014999929991809675)
    total = total * (z * z) + (0.010330374096111794 + z * 0.005424214118357061)
    total = total * (z * z) + (0.01397132538535666 + z * 0.011478046903574636)
    total = total * (z * z) + (0.022372173243984557 + z * 0.017352385389784224)
    total = total * (z * z) + (0.0446428571464461 + z * 0.03038194413123351)
    total = total * (z * z) + (0.16666666666666669 + z * 0.07499999999998389)
    return total


cdef inline double atan_tail(double z) noexcept nogil:
    """(atan(x) - x)/x³, where z = x², to 3.0e-17 for |x| up to 0.415."""
    cdef double total = -0.019147248964611677
    total = total * (z * z) + (-0.05084610357631762 + z * 0.03920743321261188)
    total = total * (z * z) + (-0.06664492945806264 + z * 0.058579883502457616)
    total = total * (z * z) + (-0.0909090452147169 + z * 0.07692181876036845)
    total = total * (z * z) + (-0.14285714284649173 + z * 0.11111111013860688)
    total = total * (z * z) + (-0.3333333333333333 + z * 0.19999999999995438)
    return total


cdef inline double atanh_tail(double z) noexcept nogil:
    """(atanh(x) - x)/x³, where z = x², to 2.0e-16 for |x| up to 0.172."""
    cdef double total = 0.07309583067444009
    total = total * (z * z) + (0.09091447875059597 + z * 0.07665750805572662)
    total = total * (z * z) + (0.1428571431326681 + z * 0.11111105521888429)
    total = total * (z * z) + (0.3333333333333335 + z * 0.19999999999949136)
    return total


cdef inline double atanh_far_tail(double z) noexcept nogil:
    """(atanh(x) - x - x³/3)/x⁵, where z = x², to 1.0e-18 for |x| up to 0.172."""
    cdef double total = 0.05853002064008406 + z * 0.05862802268237728
    total = total * (z * z) + (0.07692297401386 + z * 0.06667406686843506)
    total = total * (z * z) + (0.11111111110824638 + z * 0.09090909168444662)
    total = total * (z * z) + (0.2 + z * 0.14285714285714687)
    return total
