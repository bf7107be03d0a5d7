// An operator for PyTorch, with its own backward: torch.ops.my.cube. See docs/guide/python.md.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

static at::Tensor cube_cpu(const at::Tensor &x)
{
    at::Tensor square = x.mul(x);
    return square.mul(x);
}

struct Cube : torch::autograd::Function<Cube> {
    static at::Tensor forward(AutogradContext *context, const at::Tensor &x)
    {
        context->save_for_backward({x});
        const at::AutoDispatchBelowADInplaceOrView below_autograd;
        static auto op = c10::Dispatcher::singleton()
                             .findSchemaOrThrow("my::cube", "")
                             .typed<at::Tensor(const at::Tensor &)>();
        return op.call(x);
    }

    static variable_list backward(AutogradContext *context, const variable_list &gradients)
    {
        const at::Tensor x = context->get_saved_variables()[0];
        return {gradients[0].mul(x).mul(x).mul(3)};
    }
};

static at::Tensor cube_autograd(const at::Tensor &x)
{
    return Cube::apply(x);
}

TORCH_LIBRARY(my, library)
{
    library.def("cube(Tensor x) -> Tensor");
    library.impl("cube", c10::DispatchKey::CPU, cube_cpu);
    library.impl("cube", c10::DispatchKey::Autograd, TORCH_FN(cube_autograd));
}
