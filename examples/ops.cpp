// The extension that train.py imports: operators that are looked up by name.
#include <cmath>
#include <functional>
#include <map>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

using Values = std::vector<double>;

static double log_sum_exp(const Values &values)
{
    double sum = 0;
    for (const double value : values) {
        sum += std::exp(value);
    }
    return std::log(sum);
}

static double reduce(const std::string &name, const Values &values)
{
    static const std::map<std::string, std::function<double(Values)>> operators = {
        {"log_sum_exp", log_sum_exp}};
    return operators.at(name)(values);
}

PYBIND11_MODULE(ops, module)
{
    module.def("reduce", &reduce);
}
