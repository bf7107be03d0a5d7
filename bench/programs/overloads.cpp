// A Python function whose last overload is the one that bench/step.py calls.
#include <pybind11/pybind11.h>

static volatile double sink;

PYBIND11_MODULE(overloads, module)
{
    module.def("size",
               [](const std::string &text) { return sink = static_cast<double>(text.size()); });
    module.def("size", [](int rows, int columns) { return sink = rows * columns; });
    module.def("size", [](int count) { return sink = count; });
    module.def("size", [](double length) { return sink = length; });
}
