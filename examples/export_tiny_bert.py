"""Makes tiny-bert.onnx: a real PyTorch export of BERT, shrunk and with random weights. Needs torch and transformers."""

from pathlib import Path

import torch
import transformers


class HiddenStates(torch.nn.Module):
    def __init__(self, bert: transformers.BertModel) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


torch.manual_seed(0)
config = transformers.BertConfig(
    vocab_size=100,
    hidden_size=32,
    num_hidden_layers=2,
    num_attention_heads=4,
    intermediate_size=64,
    max_position_embeddings=64,
    attn_implementation="eager",
)
model = HiddenStates(transformers.BertModel(config, add_pooling_layer=False)).eval()
for parameter in model.parameters():
    parameter.data += 0.1 * torch.randn_like(parameter)
names = ["input_ids", "attention_mask", "last_hidden_state"]
torch.onnx.export(
    model,
    (torch.randint(100, (2, 7)), torch.tensor([[1] * 7, [1] * 5 + [0] * 2])),
    Path(__file__).with_name("tiny-bert.onnx"),
    input_names=names[:2],
    output_names=names[2:],
    dynamic_axes={name: {0: "batch", 1: "sequence"} for name in names},
    opset_version=14,
    dynamo=False,
)
