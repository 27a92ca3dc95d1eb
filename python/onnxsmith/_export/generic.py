"""Other transformers models: optimum exports them, and we check them on lifelike inputs."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from optimum.exporters.onnx import main_export
from optimum.exporters.tasks import TasksManager

from onnxsmith._errors import InputError
from onnxsmith._export.checking import Arrays, Check, Session, refuse_missing
from onnxsmith._export.examples import PROMPTS, picture, speech
from onnxsmith._export.plan import read_json
from onnxsmith._export.run import Request

TASKS_BY_ENDING = {
    "ForCausalLM": "text-generation",
    "LMHeadModel": "text-generation",
    "ForMaskedLM": "fill-mask",
    "ForSequenceClassification": "text-classification",
    "ForTokenClassification": "token-classification",
    "ForQuestionAnswering": "question-answering",
    "ForImageClassification": "image-classification",
    "ForObjectDetection": "object-detection",
    "ForSemanticSegmentation": "semantic-segmentation",
    "ForAudioClassification": "audio-classification",
    "ForCTC": "automatic-speech-recognition",
    "WhisperForConditionalGeneration": "automatic-speech-recognition",
    "VisionEncoderDecoderModel": "image-to-text",
    "ForConditionalGeneration": "text2text-generation",
}


def task_of(config: dict[str, Any]) -> str:
    name = (config.get("architectures") or [""])[0]
    task = next((task for ending, task in TASKS_BY_ENDING.items() if name.endswith(ending)), "feature-extraction")
    generates = task == "text-generation" or (config.get("is_encoder_decoder") and "Generation" in name)
    return f"{task}-with-past" if generates or task == "image-to-text" else task


def lifelike_inputs(folder: Path, names: list[str], batch: int, trusts: bool) -> dict[str, Any]:
    """What the model's own tokenizer or processor makes of a text, a picture or a sound."""
    inputs: dict[str, Any] = {}
    if "input_ids" in names:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trusts)
        can_pad = tokenizer.pad_token is not None and "position_ids" not in names
        prompts = PROMPTS[:batch] if can_pad else [PROMPTS[batch - 1] + " is here"] * batch
        inputs |= tokenizer(prompts[::-1], padding=can_pad, return_tensors="pt")
        inputs.setdefault("token_type_ids", torch.zeros_like(inputs["input_ids"]))
        inputs["position_ids"] = torch.arange(inputs["input_ids"].shape[1]).expand(batch, -1)
    if "pixel_values" in names:
        processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=trusts)
        inputs |= processor([picture(480, 640 // batch)] * batch, return_tensors="pt")
    if "input_features" in names or "input_values" in names:
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=trusts)
        rate = extractor.sampling_rate
        inputs |= extractor([speech(3 / batch, rate)] * batch, sampling_rate=rate, return_tensors="pt")
    return {name: inputs[name] for name in names if name in inputs}


def tensors_in(result: Any) -> dict[str, Any]:
    return {name: value for name, value in result.items() if isinstance(value, torch.Tensor)}


def empty_cache(session: Session, batch: int) -> dict[str, Any]:
    return {
        name: np.zeros([batch, *(size if isinstance(size, int) else 0 for size in each.shape[1:])], np.float32)
        for name, each in session.inputs.items()
        if name.startswith("past_key_values")
    }


def cache_after(outputs: Arrays) -> dict[str, Any]:
    return {name.replace("present", "past_key_values"): value for name, value in outputs.items() if "present" in name}


def single_samples(model: Any, session: Session, inputs: dict[str, Any], batch: int) -> Iterator[tuple[Arrays, Arrays]]:
    accepted = inspect.signature(model.forward).parameters
    wanted = tensors_in(model(**{name: value for name, value in inputs.items() if name in accepted}))
    cache = empty_cache(session, batch)
    if not cache or batch > 1:
        yield inputs | cache, wanted
        return
    earlier = cache_after(session.run({name: value[:, :-1] for name, value in inputs.items()} | cache))
    step = {name: value if name == "attention_mask" else value[:, -1:] for name, value in inputs.items()}
    yield step | earlier, {name: value[:, -1:] for name, value in wanted.items()}


def paired_samples(model: Any, sessions: dict[str, Session], inputs: dict[str, Any], batch: int) -> dict[str, Any]:
    """One sample for the encoder, the decoder, and the decoder's step with a cache."""
    start = model.config.decoder_start_token_id or getattr(model.generation_config, "decoder_start_token_id", 0) or 0
    ids = (
        torch.tensor([[start, 50, 262, 13][: batch + 2]] * batch)
        % model.config.get_text_config(decoder=True).vocab_size
    )
    wanted = tensors_in(model(**inputs, decoder_input_ids=ids))
    encoded = model.get_encoder()(**inputs).last_hidden_state
    common = {"encoder_hidden_states": encoded, "encoder_attention_mask": inputs.get("attention_mask")}
    result = {name: value for name, value in wanted.items() if not name.startswith("encoder_")}
    earlier = cache_after(sessions["decoder_model"].run(common | {"input_ids": ids[:, :-1]}))
    step = {"input_ids": ids[:, -1:], "cache_position": np.array([ids.shape[1] - 1]), **common, **earlier}
    return {
        "encoder_model": (inputs, {"last_hidden_state": encoded}),
        "decoder_model": (common | {"input_ids": ids}, result),
        "decoder_with_past_model": (step, {name: value[:, -1:] for name, value in result.items()}),
    }


def spoil_missing_weights(model: Any, folder: Path, trusts: bool) -> list[str]:
    """Checkpoints often lack a layer that the task does not use. As NaN, one that it does use shows in the outputs."""
    _, loading = type(model).from_pretrained(folder, output_loading_info=True, trust_remote_code=trusts)
    weights = model.state_dict()
    for name in loading["missing_keys"]:
        if name not in weights or not weights[name].is_floating_point():
            refuse_missing(model, folder, loading["missing_keys"])
        weights[name].fill_(torch.nan)
    return list(loading["missing_keys"])


def export_part(request: Request, name: str) -> list[Check]:
    folder, trusts = request.plan.folder, request.trust_remote_code
    config = read_json(folder / "config.json")
    if "auto_map" in config and not trusts and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise InputError(f"{folder}: this {name} brings code of its own, which runs only with --trust-remote-code")
    task = request.task or task_of(config)
    common = {"trust_remote_code": trusts, "library_name": "transformers", "framework": "pt"}
    model = TasksManager.get_model_from_task(task.removesuffix("-with-past"), str(folder), **common).float().eval()
    absent = spoil_missing_weights(model, folder, trusts)
    main_export(str(folder), request.output, task=task, do_validation=False, no_post_process=True, **common)
    sessions = {path.stem: Session(path) for path in sorted(request.output.glob("*.onnx"))}
    first = sessions.get("encoder_model") or next(iter(sessions.values()))
    inputs = {batch: lifelike_inputs(folder, list(first.inputs), batch, trusts) for batch in (2, 1)}
    if missing := sorted(first.inputs.keys() - inputs[1].keys() - empty_cache(first, 1).keys()):
        raise InputError(f"{folder}: onnxsmith has no sample for its input '{missing[0]}'; export it with optimum-cli")
    if "decoder_model" in sessions:
        pairs = [paired_samples(model, sessions, feeds, batch) for batch, feeds in inputs.items()]
        samples = {session: [each[stem] for each in pairs] for stem, session in sessions.items()}
    else:
        samples = {
            first: [each for size, feeds in inputs.items() for each in single_samples(model, first, feeds, size)]
        }
    if any(tensor.isnan().any() for each in samples.values() for _, wanted in each for tensor in wanted.values()):
        refuse_missing(model, folder, absent)
    return [session.check(each) for session, each in samples.items()]
