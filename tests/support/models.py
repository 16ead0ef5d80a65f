"""PyTorch models of everyday kinds, small enough to import in a moment. Each comes with its arguments."""

import torch
import torch.nn.functional as F
from torch import nn


class Written(nn.Module):
    """A module from a function, which takes the module first."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, nn.Parameter(part) if isinstance(part, torch.Tensor) else part)

    def forward(self, x, *others):
        return self.function(self, x, *others)


def tokens(*shape):
    return torch.randint(0, 50, shape)


def _padded():
    return {"input_ids": tokens(2, 7), "attention_mask": (torch.arange(7) < torch.tensor([[7], [5]])).long()}


def _from_configuration(kind, head, arguments, **settings):
    def make():
        import transformers

        configuration = getattr(transformers, f"{kind}Config")(**settings)
        return getattr(transformers, kind + head)(configuration), arguments()

    return make


def _images():
    return {"pixel_values": torch.randn(2, 3, 64, 64)}


_SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 32}
_TEXT = {"vocab_size": 50, "bos_token_id": 1, "eos_token_id": 2}
_CLASSIFIER = "ForImageClassification"
TRANSFORMERS = {
    "resnet": _from_configuration(
        "ResNet", _CLASSIFIER, _images,
        embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[2] * 4, layer_type="basic"
    ),
    "mobilenet": _from_configuration("MobileNetV2", _CLASSIFIER, _images, depth_multiplier=0.25, initializer_range=0.3),
    "vit": _from_configuration("ViT", _CLASSIFIER, _images, **_SMALL, image_size=64, patch_size=16),
    "bert": _from_configuration("Bert", "ForMaskedLM", _padded, **_SMALL, **_TEXT, max_position_embeddings=16),
    "gpt2": _from_configuration(
        "GPT2", "LMHeadModel", lambda: {"input_ids": tokens(2, 7)},
        **_TEXT, n_embd=16, n_layer=2, n_head=2, n_positions=16
    ),
    "llama": _from_configuration("Llama", "ForCausalLM", _padded, **_SMALL, **_TEXT, num_key_value_heads=2),
    "t5": _from_configuration(
        "T5",
        "ForConditionalGeneration",
        lambda: _padded() | {"labels": tokens(2, 4)},
        vocab_size=50, d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0,
    ),
}  # fmt: skip


def _unet(m, x):
    skip = F.leaky_relu(m.norm(m.down(F.pad(x, (1, 1, 1, 1), mode="reflect"))), 0.2, inplace=True)
    low = m.middle(F.max_pool2d(skip, 2))
    up = torch.cat([m.up(low), F.interpolate(low, scale_factor=2, mode="bilinear", align_corners=True), skip], 1)
    return {"image": torch.tanh(F.pixel_shuffle(m.out(up), 2)), "small": F.adaptive_avg_pool2d(up, (3, 5))}


def _translator(m, source, target):
    mask = nn.Transformer.generate_square_subsequent_mask(target.shape[1], dtype=m.words.weight.dtype)
    hidden = m.body(m.words(source) * 4, m.words(target), tgt_mask=mask, src_key_padding_mask=source == 3)
    return F.linear(hidden, m.words.weight).log_softmax(-1)


def _decoder_with_attention(m, x):
    states, h = m.encoder(x)
    h, out = h[0], x.new_zeros(len(x), 3, 6)
    for t in range(3):
        shares = torch.bmm(states, h.unsqueeze(2)).softmax(1)
        out[:, t] = h = m.cell((shares * states).sum(1), h)
    out[:, :, ::2] *= 2
    return out


def _packed(m, x, lengths):
    packed, (h, _) = m.lstm(nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))
    return nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0], h


def _siamese(m, a, b):
    left, right = F.normalize(m.tower(a)), F.normalize(m.tower(b))
    with torch.no_grad():
        target = m.tower(a)
    return F.cosine_similarity(left, right + target.detach()) + m.offset.abs().sum()


def _graph_network(m, x, edges):
    messages = m.edge(x)[edges[0]]
    return torch.zeros_like(x).index_add_(0, edges[1], messages).topk(3).values.std(1)


def _sequence():
    return (torch.randn(2, 5, 8),)


def _stack(*shape, layers):
    return lambda: (nn.Sequential(*layers()), (torch.randn(*shape),))


EVERYDAY = {
    "lstm": lambda: (nn.LSTM(8, 6, 2, batch_first=True, bidirectional=True), _sequence()),
    "gru with a start": lambda: (nn.GRU(8, 6, 2), (*_sequence(), torch.randn(2, 5, 6))),
    "rnn": lambda: (nn.RNN(8, 6, nonlinearity="relu", bias=False), (torch.randn(5, 8),)),
    "lstm with a projection": lambda: (nn.LSTM(8, 6, proj_size=3), _sequence()),
    "packed lstm": lambda: (
        Written(_packed, lstm=nn.LSTM(8, 4, bidirectional=True)), (*_sequence(), torch.tensor([3, 5]))
    ),
    "decoder with attention": lambda: (
        Written(_decoder_with_attention, encoder=nn.GRU(8, 6, batch_first=True), cell=nn.GRUCell(6, 6)), _sequence()
    ),
    "translator": lambda: (
        Written(_translator, words=nn.Embedding(50, 8, 3), body=nn.Transformer(8, 2, 1, 1, 16, 0, batch_first=True)),
        (torch.tensor([[5, 9, 3, 3], [7, 1, 2, 3]]), tokens(2, 3)),
    ),
    "attention with its weights": lambda: (nn.MultiheadAttention(8, 2), 3 * _sequence()),
    "unet": lambda: (
        Written(
            _unet, down=nn.Conv2d(3, 4, 3), norm=nn.InstanceNorm2d(4), up=nn.ConvTranspose2d(4, 4, 3, 2, 1, 1),
            middle=nn.Sequential(nn.Conv2d(4, 4, 3, padding="same", dilation=2), nn.GroupNorm(2, 4), nn.SiLU()),
            out=nn.Conv2d(12, 4, 1),
        ),
        (torch.randn(2, 3, 8, 12),),
    ),
    "siamese": lambda: (
        Written(
            _siamese, offset=torch.zeros(2),
            tower=nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.PReLU(), nn.BatchNorm1d(6, affine=False)),
        ),
        (torch.randn(5, 4), torch.randn(5, 4)),
    ),
    "graph network": lambda: (
        Written(_graph_network, edge=nn.Linear(4, 4)), (torch.randn(5, 4), torch.tensor([[0, 1, 2, 4], [1, 1, 3, 0]]))
    ),
    "sound": _stack(2, 2, 21, layers=lambda: [
        nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 8, 4, stride=2, padding=1, padding_mode="circular")),
        nn.GLU(1), nn.AvgPool1d(3, 2, 1, ceil_mode=True, count_include_pad=False), nn.ConvTranspose1d(4, 3, 4, 2),
        nn.Upsample(scale_factor=1.5, mode="linear"), nn.Mish(), nn.AdaptiveMaxPool1d(4),
    ]),
    "volumes": _stack(2, 2, 5, 6, 6, layers=lambda: [
        nn.Conv3d(2, 3, 3, padding=1), nn.BatchNorm3d(3), nn.ELU(0.7), nn.MaxPool3d(2, ceil_mode=True),
        nn.Upsample(scale_factor=2), nn.LayerNorm([6, 6]), nn.Flatten(), nn.Linear(648, 2), nn.Softplus(2),
    ]),
    "odd windows": _stack(1, 3, 9, 10, layers=lambda: [
        nn.Conv2d(3, 6, (2, 3), padding="same", groups=3), nn.Hardswish(), nn.MaxPool2d(3, 2, 1, 2),
        nn.LocalResponseNorm(3), nn.Upsample((7, 9), mode="bicubic"), nn.ReplicationPad2d((1, 0, 2, 1)),
        nn.PixelUnshuffle(2), nn.Unfold(2), nn.RMSNorm(16), nn.Softsign(),
    ]),
}  # fmt: skip


def made(name, dtype=torch.float32):
    """The model, its arguments and its keywords."""
    torch.manual_seed(0)
    model, given = (TRANSFORMERS | EVERYDAY)[name]()
    named = given if isinstance(given, dict) else dict(enumerate(given))
    named = {key: each.to(dtype) if each.is_floating_point() else each for key, each in named.items()}
    return model.to(dtype), *(((), named) if isinstance(given, dict) else ((*named.values(),), {}))


def outputs_of(result):
    if isinstance(result, torch.Tensor):
        return [result]
    members = result.values() if isinstance(result, dict) else result if isinstance(result, list | tuple) else ()
    return [tensor for member in members for tensor in outputs_of(member)]


def without_dropout(model):
    for part in model.modules():
        for name in ("p", "dropout", "attention_dropout"):
            if isinstance(getattr(part, name, None), float):
                setattr(part, name, 0.0)
    return model


def deep_sigmoids(layers=14):
    torch.manual_seed(0)
    hidden = [part for size in (2, *[16] * (layers - 2)) for part in (nn.Linear(size, 16), nn.Sigmoid())]
    return nn.Sequential(*hidden, nn.Linear(16, 2))
