"""Other transformers models: optimum exports them, or we trace them, and we check them on synthetic inputs."""

from __future__ import annotations

import contextlib
import copy
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers

from onnxsmith._errors import InputError
from onnxsmith._export import rotary, sentences
from onnxsmith._export.checking import Check, Session
from onnxsmith._export.loading import completed, load_weights, merged, readable, refuse_missing
from onnxsmith._export.plan import client_files, read_json, sentence_files
from onnxsmith._export.request import Request
from onnxsmith._export.spelling import HAS_VERSION_4
from onnxsmith._export.task_samples import Sample, empty_cache, paired_samples, single_samples, synthetic_inputs
from onnxsmith._export.task_tracing import input_names, trace_task

# optimum-onnx does not run with transformers 5.
HAS_OPTIMUM = HAS_VERSION_4 and any(metadata.distributions(name="optimum-onnx"))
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
    "MarianMTModel": "text2text-generation",
    "ForConditionalGeneration": "text2text-generation",
}
CLASSES_BY_TASK = {
    "feature-extraction": "AutoModel",
    "text-generation": "AutoModelForCausalLM",
    "text2text-generation": "AutoModelForSeq2SeqLM",
    "image-to-text": "AutoModelForImageTextToText",
    "automatic-speech-recognition": "AutoModelForSpeechSeq2Seq",
    "fill-mask": "AutoModelForMaskedLM",
    "text-classification": "AutoModelForSequenceClassification",
    "token-classification": "AutoModelForTokenClassification",
    "question-answering": "AutoModelForQuestionAnswering",
    "image-classification": "AutoModelForImageClassification",
    "object-detection": "AutoModelForObjectDetection",
    "semantic-segmentation": "AutoModelForSemanticSegmentation",
    "audio-classification": "AutoModelForAudioClassification",
}


def class_name(config: dict[str, Any]) -> str:
    return str((config.get("architectures") or [""])[0])


def task_of(config: dict[str, Any], folder: Path) -> str:
    name = class_name(config)
    task = next((task for ending, task in TASKS_BY_ENDING.items() if name.endswith(ending)), "feature-extraction")
    if task == "feature-extraction" and name and (not name.endswith("Model") or "Head" in name):
        raise InputError(f"{folder}: name a --task for {name}; feature-extraction leaves out its head")
    generates = task == "text-generation" or (
        config.get("is_encoder_decoder") and name.endswith(("Generation", "MTModel"))
    )
    return f"{task}-with-past" if generates or task == "image-to-text" else task


def class_for(task: str, config: dict[str, Any]) -> Any:
    if task not in CLASSES_BY_TASK:
        others = "pip install 'onnxsmith[export,optimum]' for others"
        raise InputError(f"--task {task}: choose from {', '.join(CLASSES_BY_TASK)}, or {others}")
    if task == "feature-extraction" and class_name(config).endswith("EncoderModel"):
        return getattr(transformers, class_name(config), transformers.AutoModel)
    if task == "automatic-speech-recognition" and not config.get("is_encoder_decoder"):
        return transformers.AutoModelForCTC
    return getattr(transformers, CLASSES_BY_TASK[task])


def load(source: Path, task: str, uses_optimum: bool, trusts: bool) -> tuple[Any, list[str]]:
    """Checkpoints often lack a layer that the task does not use. As NaN, one that it does use shows."""
    task = task.removesuffix("-with-past")
    options: dict[str, Any] = {"trust_remote_code": trusts, "dtype": torch.float32}
    if uses_optimum:
        from optimum.exporters.tasks import TasksManager
        from optimum.exporters.utils import DisableCompileContextManager

        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=trusts)
        kind = TasksManager.get_model_class_for_task(task, model_type=config.model_type)
        context = DisableCompileContextManager()
    else:
        kind, context = class_for(task, read_json(source / "config.json")), contextlib.nullcontext()
        options["attn_implementation"] = "eager"
    with context:
        model, missing = load_weights(kind, source, **options)
    weights = model.state_dict()
    for name in missing:
        if name not in weights or not weights[name].is_floating_point():
            refuse_missing(model, source, missing)
        weights[name].fill_(torch.nan)
    if task == "text-classification" and getattr(model.config, "pad_token_id", None) is None:
        # A decoder classifies by the last token before the padding.
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=trusts)
        model.config.pad_token_id = tokenizer.pad_token_id
    return model, missing


def write_models(request: Request, model: Any, source: Path, task: str, uses_optimum: bool) -> None:
    """From a copy, since exporting changes a model, and the check needs it as it was."""
    model, trusts = merged(copy.deepcopy(model)), request.trust_remote_code
    rotary.make_traceable(model)
    if not uses_optimum:
        names = input_names(model, task)
        trace_task(model, task, [synthetic_inputs(source, names, batch, trusts) for batch in (2, 1)], request.output)
        return
    from optimum.exporters.onnx import onnx_export_from_model
    from optimum.exporters.tasks import TasksManager
    from optimum.utils.save_utils import maybe_load_preprocessors

    if task.endswith("-with-past") or hasattr(model.config, "use_cache"):
        model.config.use_cache = task.endswith("-with-past")
    preprocessors = maybe_load_preprocessors(source, trust_remote_code=trusts)
    options = {"do_validation": False, "no_post_process": True, "preprocessors": preprocessors}
    onnx_export_from_model(model, request.output, task=TasksManager.map_from_synonym(task), **options)


def samples_for(request: Request, model: Any, source: Path) -> dict[Session, list[Sample]]:
    sessions = {path.stem: Session(path) for path in sorted(request.output.glob("*.onnx"))}
    first = sessions.get("encoder_model") or next(iter(sessions.values()))
    inputs = {batch: synthetic_inputs(source, list(first.inputs), batch, request.trust_remote_code) for batch in (2, 1)}
    advice = "export it with optimum-cli"
    if missing := sorted(first.inputs.keys() - inputs[1].keys() - empty_cache(first, 1).keys()):
        raise InputError(f"{source}: onnxsmith has no sample for its input '{missing[0]}'; {advice}")
    if "decoder_model" in sessions:
        pairs = [paired_samples(model, sessions, feeds, batch) for batch, feeds in inputs.items()]
        samples = {session: [each[stem] for each in pairs] for stem, session in sessions.items() if stem in pairs[0]}
    else:
        samples = {
            first: [each for size, feeds in inputs.items() for each in single_samples(model, first, feeds, size)]
        }
    if unchecked := [stem for stem, session in sessions.items() if session not in samples]:
        raise InputError(f"{source}: onnxsmith has no sample for its part {unchecked[0]}; {advice}")
    return samples


def uses_nan(session: Session, samples: list[Sample]) -> bool:
    """The weights show one that only other inputs would reach."""
    if any(wanted[name].isnan().any() for _, wanted in samples for name in wanted.keys() & session.outputs):
        return True
    weights = onnx.load(session.path, load_external_data=False).graph.initializer
    return any(np.isnan(onnx.numpy_helper.to_array(each, str(session.path.parent))).any() for each in weights)


def add_sentence_embedding(request: Request, samples: dict[Session, list[Sample]]) -> None:
    session = next(iter(samples))
    try:
        head = sentences.Head(request.plan.folder, request.plan.modules)
        if len(samples) > 1 or not set(sentences.INPUTS) <= {*session.inputs, *session.outputs}:
            raise sentences.NotInGraph("the model does not turn a masked text into last_hidden_state")
    except sentences.NotInGraph as cause:
        request.warn(
            [f"there is no output {sentences.OUTPUT}, since {cause}; load the folder with sentence-transformers"]
        )
        return
    old = samples.pop(session)
    sentences.append_head(head, {**old[0][0], **old[0][1]}, session.path, request.scratch)
    samples[Session(session.path)] = [
        (feeds, {**wanted, **head(wanted["last_hidden_state"], feeds["attention_mask"])}) for feeds, wanted in old
    ]


def export_part(request: Request, name: str) -> list[Check]:
    plan = request.plan
    folder = plan.model_folder
    config, source = read_json(folder / "config.json"), readable(request, folder)
    pools = any(each.kind == "Pooling" for each in plan.modules)
    task = request.task or ("feature-extraction" if pools else task_of(config, folder))
    # optimum knows no encoder of T5 on its own.
    uses_optimum = HAS_OPTIMUM and not class_name(config).endswith("T5EncoderModel")
    model, absent = load(source, task, uses_optimum, request.trust_remote_code)
    model = completed(model, folder)
    write_models(request, model, source, task, uses_optimum)
    samples = samples_for(request, model, source)
    if absent and any(uses_nan(session, each) for session, each in samples.items()):
        refuse_missing(model, folder, absent)
    if pools and task == "feature-extraction":
        add_sentence_embedding(request, samples)
    checks = [session.check(each) for session, each in samples.items()]
    # optimum leaves out what it cannot load, and saves the rest as its release of transformers understands it.
    configs = [each for each in ("config.json", "generation_config.json") if not (request.output / each).exists()]
    request.copy_to_output(source, [*client_files(source), *(each for each in configs if (source / each).exists())])
    if plan.modules:
        request.copy_to_output(plan.folder, sentence_files(plan.folder, plan.modules))
        sentences.settle_files(request.output, folder, plan.modules)
    return checks
