"""What a node can compute. Positions are stored in policies, so new names go at the end."""

# neat-python's, with its scaling: its tanh is tanh(2.5 z) and its sigmoid is sigmoid(5 z).
ACTIVATIONS = (
    "tanh",
    "sigmoid",
    "relu",
    "identity",
    "clamped",
    "sin",
    "gauss",
    "elu",
    "lelu",
    "selu",
    "softplus",
    "inv",
    "log",
    "exp",
    "abs",
    "hat",
    "square",
    "cube",
)
AGGREGATIONS = ("sum", "mean", "product", "max", "min", "maxabs", "median")

TANH_GAIN = 2.5
LELU_SLOPE = 0.005
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772
