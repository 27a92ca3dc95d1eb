#pragma once

// Every option of every command. A row gives the flag, the recipe key, the Python keyword and the line in the manual.

#include <array>

#include "request/option.h"
#include "target/target.h"

namespace onnxsmith::command {

constexpr auto rows() {
  using Value = Option::Value;
  using enum Option::Type;
  using enum Option::Trait;
  constexpr unsigned rewriting = optimize | quantize;
  constexpr unsigned quantizing = rewriting | import;
  constexpr unsigned cutting = extract | split | make_tests;
  constexpr unsigned writing = quantizing | edit | cutting;
  constexpr unsigned timing = run | bench;
  constexpr unsigned feeding = writing | compare | timing;
  constexpr unsigned all = ~(options | completion);
  constexpr unsigned operand = Operand | Required;
  return std::to_array<Option>({
      // What is read and written.
      {"input", File, rewriting, "PATH", "A model (.onnx, or .onnxtxt for ONNX text) or a folder of models", operand,
       "input,-i,--input,--input-model"},
      {"input", File, import, "DIR", "A folder with config.json and .safetensors files, or hf://owner/name", operand,
       "input,-i,--input"},
      {"input", File, exporting, "NAME_OR_DIR", "A folder, or a name on the Hugging Face hub", operand, "source"},
      {"input", File, build, "FILE", "The recipe, in TOML", operand, "recipe"},
      {"input", File, inspect | timing | edit | extract | split | data_files, "FILE", "The model", operand, "model"},
      {"input", File, make_tests, "FILE", "The model", operand, "model,--model-path"},
      {"input", File, compare, "FILE", "The reference model, or a parts.json", operand, "reference"},
      {"candidate", File, compare, "FILE", "The model to check against it, or a parts.json", operand, "candidate"},
      {"second", File, bench, "FILE", "Another model, to time in turns with it", Operand, "second"},
      {"output", File, rewriting, "PATH", "Where the result goes", operand, "-o,--output,--output-model"},
      {"output", File, edit | extract, "FILE", "Where the result goes", operand, "-o,--output"},
      {"output", File, import | exporting | split, "DIR", "The folder for the result", operand, "-o,--output"},
      {"output", File, make_tests, "DIR", "The folder for the test cases", operand, "-o,--output,--output-dir"},
      {"output", File, build, "DIR", "Write here instead of to the recipe's output", Operand, "-o,--output"},
      {"output", File, run, "DIR", "Save inputs and outputs here, as test_data_set_N", Operand, "-o,--output"},

      // Target and precision.
      {"target", Word, rewriting, Value(target_names, "cpu"),
       "An execution provider, OpenVINO, onnx for standard operators only, or an NPU"},
      {"target", Word, import, Value(provider_names, "cpu"), "The execution provider", 0,
       "-e,--execution-provider,--target"},
      {"target", Word, inspect, Value(target_names, ""), "List the nodes that would not run on this NPU"},
      {"precision", Word, optimize, "fp32|fp16|int8|int4|auto",
       "fp16 converts all but the nodes that need fp32; int8 and int4 quantize; auto tries them (default: unchanged)"},
      {"precision", Word, quantize, Value("int4|int8", "int4"), "The type to quantize to"},
      {"precision", Word, import, "int4|int8|fp32|fp16|auto",
       "As in onnxruntime-genai's builder (default int4, which computes in fp32 for cpu, else in fp16); auto tries "
       "them",
       0, "-p,--precision"},
      {"weights", Word, import, "int4|int8|float", "The type of the weights; -p then names only the float type"},
      {"keep_io_types", Switch, optimize, "", "Leave the types of inputs and outputs as they are"},
      {"force_fp32_ops", List, optimize, "[COMPONENT:]OP ...", "Keep these operators in fp32, such as unet:Attention",
       Many},
      {"max_fp32", Real, optimize | import, Value("X", "", 0, 1),
       "The share of the weights that may stay in fp32 to meet the tolerance (default: 0.2, or any four layers)"},
      {"calibrate", Switch, optimize | import, "", "Convert to fp16 by static rules, without measuring value ranges", 0,
       "--no-calibrate"},
      {"opset", Integer, optimize, "N", "Convert up or down to this opset"},
      {"runtime_version", Word, rewriting | import, "1.N",
       "Write a model that this older ONNX Runtime release can load"},

      // The budget for quality.
      {"min_agreement", Real, quantizing, Value("X", "", 0, 1),
       "The least share of classes, tokens, neighbours, ranks or boxes that must stay the same (with auto: 0.95)"},
      {"max_kl", Real, quantizing, Value("X", "", 0), "The largest KL divergence allowed for classes or tokens"},
      {"max_wer", Real, rewriting, Value("X", "", 0), "The largest word error rate allowed (with auto: 0.05)"},
      {"measure_as", Word, rewriting, "classes|neighbours|outputs",
       "Take the first output for the scores of classes, for an embedding, or for neither (default: by the model)"},
      {"prefer", Word, optimize | import, Value("speed|size", "speed"),
       "With --precision auto: write the fastest variant that meets the budget, or the smallest"},

      // Sizes and rewrites.
      {"shapes", Table, optimize | inspect | edit, "NAME=1x3x224x224",
       "Fix an input's shape; ? keeps an axis dynamic. Repeatable", 0, "--shape"},
      {"dims", Table, optimize | inspect | edit, "NAME=SIZE",
       "Fix a named dimension, such as batch=1, in all inputs. Repeatable", 0, "--dim"},
      {"shapes", Table, cutting | compare | timing, "NAME=1x3x224x224", "The shape of a synthetic input. Repeatable", 0,
       "--shape"},
      {"dims", Table, cutting | compare | timing, "NAME=SIZE",
       "A named dimension of the synthetic inputs, such as batch=1. Repeatable", 0, "--dim"},
      {"assume", List, optimize, "right-padded|no-padding|padding-unread",
       "Promise that padding is on the right only, absent, or never read in the outputs. Repeatable"},
      {"require_fused", Switch, optimize, "", "Fail, and write nothing, when an attention block is not fused"},
      {"freeze_initializers", Switch, rewriting, "", "Treat initializers that are also graph inputs as constants"},
      {"rules", Files, optimize, "FILE", "Apply your own rewrite rules too, each tested where it matches. Repeatable"},
      {"disable", List, optimize, "RULE", "Skip a rewrite rule. Repeatable"},

      // Importing and exporting.
      {"lora", File, import, "DIR", "Merge this PEFT adapter"},
      {"cache_dir", File, import, "DIR", "Where an hf:// input is downloaded to", PerRun, "-c,--cache-dir"},
      {"filename", Word, import, "NAME", "The decoder's file (default model.onnx)"},
      {"num_hidden_layers", Integer, import, "N", "Keep only the first N layers"},
      {"exclude_embeds", Switch, import, "", "Take inputs_embeds instead of input_ids"},
      {"exclude_lm_head", Switch, import, "", "Output hidden_states instead of logits"},
      {"prune_lm_head", Switch, import, "", "Compute logits only for the last token of each sequence"},
      {"include_hidden_states", Switch, import, "", "Output hidden_states as well as logits"},
      {"enable_cuda_graph", Switch, import, "", "Have the runtime capture and replay CUDA graphs"},
      {"config_only", Switch, import, "", "Write everything but the models"},
      {"extra_options", Table, import, "KEY=VALUE ...", "Options as onnxruntime-genai's builder takes them", Many},
      {"only", List, exporting, "COMPONENT", "Export only this, such as unet. Repeatable", PerRun},
      {"lora", File, exporting, "PATH", "Merge this LoRA into a diffusers pipeline"},
      {"lora_scale", Real, exporting, Value("X", "1"), "The LoRA's strength"},
      {"clip_skip", Integer, exporting, Value("N", "0", 0), "Take the text encoders' hidden states N layers earlier"},
      {"task", Word, exporting, "TASK", "optimum's name for what a transformers model does (default: by its class)"},
      {"trust_remote_code", Switch, exporting, "", "Run Python code that comes with the model"},

      // Quantizing.
      {"activations", Word, rewriting, Value("auto|dynamic|static|float", "auto"),
       "With int8: scale a layer's inputs at run time, by --data, or not at all (default: by the layer)", Quantizing},
      {"activation_bits", Word, optimize, "16|8", "For target qnn: the bits of the activations (default: 16)",
       Quantizing},
      {"symmetric_activations", Switch, rewriting, "",
       "With int8 and --data, in the QDQ form: signed activations without zero points, as TensorRT needs", Quantizing},
      {"method", Word, quantizing, "rtn|search|calibrated",
       "How weights are rounded (default: search, or calibrated with --data). A decoder can calibrate on its own text",
       Quantizing},
      {"block_size", Integer, quantizing, Value("N", "32"), "Weights per scale: 16, 32, 64, 128 or 256",
       Quantizing | Blocks},
      {"asymmetric", Switch, quantizing, "", "Store a zero point for each block", Quantizing | Blocks},
      {"accuracy_level", Integer, quantizing, Value("0..4", "", 0, 4),
       "The coarsest type that MatMulNBits may compute in; 4 is int8, the fastest on a CPU", Quantizing | Blocks},
      {"bits_per_weight", Real, quantizing, Value("X", "", 0),
       "With int4 and --data: give the most sensitive layers 8 bits, up to this average", Quantizing | Blocks},
      {"embeddings", Switch, quantizing, "",
       "Quantize all tables that rows are looked up in (default: with int8, the embedding tables)", Quantizing},
      {"include", List, quantizing, "NAME ...", "Quantize only these nodes or weights; * matches anything",
       Quantizing | Many, "--include,--nodes-to-quantize"},
      {"exclude", List, quantizing, "NAME ...", "Do not quantize these nodes or weights", Quantizing | Many,
       "--exclude,--nodes-to-exclude"},
      {"max_error", Real, quantizing, Value("X", "", 0),
       "The relative error that quantizing may cause in an output (default: a cosine of at least 0.9)", Quantizing},
      {"quant_format", Word, quantizing, "QOperator|QDQ",
       "QOperator writes ONNX Runtime's operators, and QDQ writes DequantizeLinear before standard ones", Quantizing},

      // NPUs.
      {"split", List, optimize, "auto|TENSOR",
       "For an NPU: write a folder of NPU and CPU parts, cut automatically or at this tensor. Repeatable", Npu | Open},
      {"cpu_parts", Numbers, optimize, "N,N", "With --split TENSOR: the numbers of the parts that run on the CPU", Npu},
      {"allow_misfits", Switch, optimize, "",
       "Write the model even if it has dynamic sizes, or nodes that would fail or overflow on the NPU", Npu},
      {"compile", Switch, optimize, "", "Compile to .rknn too, with Rockchip's rknn-toolkit2", Npu},
      {"rknn_python", File, optimize, "PATH", "The Python that has rknn-toolkit2 (default: $ONNXSMITH_RKNN_PYTHON)",
       Npu},
      {"optimization_level", Integer, optimize, Value("0..3", "3", 0, 3), "rknn-toolkit2's optimization level",
       Npu | Compiling},
      {"single_core", Switch, optimize, "", "Compile for one core of the NPU, which gives a smaller file",
       Npu | Compiling},
      {"quantized_algorithm", Word, optimize, Value("normal|mmse|kl_divergence|gdq", "normal"),
       "How rknn-toolkit2 chooses int8 ranges", Npu | Compiling | NpuInt8},
      {"quantized_method", Word, optimize, Value("channel|layer", "channel"), "What gets an int8 scale of its own",
       Npu | Compiling | NpuInt8},
      {"compile_timeout", Real, optimize, Value("SECONDS", "1800", 0.001),
       "Stop rknn-toolkit2 if it prints nothing for this long", Npu | Compiling},
      {"check", Switch, optimize, "", "Compile, and run the result in Rockchip's simulator, layer by layer", Npu},
      {"board", Word, optimize, "ID|any", "Like --check, but on this board, attached by adb", Npu | Open},
      {"min_cosine", Real, optimize, Value("X", "", -1, 1),
       "The lowest cosine that --check accepts for an output (default 0.999, or 0.98 in int8)", Npu | Compiling},

      // Editing and cutting.
      {"rename", Table, edit, "OLD=NEW ...", "Rename inputs, outputs or other tensors", Many},
      {"keep_outputs", List, edit, "NAME ...",
       "Keep only these outputs. hidden_states.-2 is the second to last of hidden_states.0, hidden_states.1, ...",
       Many},
      {"add_outputs", List, edit, "TENSOR ...", "Make these tensors outputs too, even from a function or a subgraph",
       Many, "--add-output"},
      {"input_types", Table, edit, "NAME=TYPE ...", "Take an input in another type, such as int32", Many,
       "--input-type"},
      {"freeze", Table, edit, "NAME=VALUE ...", "Make an input a constant: 1,2,3 or true or a .npy file", Many},
      {"rename_dims", Table, edit, "OLD=NEW ...", "Rename dynamic dimensions", Many, "--rename-dim"},
      {"last_position", Switch, edit, "",
       "Compute the first output, such as a decoder's logits, for the last position only"},
      {"pooling", Word, edit, "auto|mean|first|last|max",
       "Turn the first output into one vector for each text; auto reads a sentence-transformers folder"},
      {"mask", Word, edit, "INPUT",
       "For --pooling: the input that marks padding, or none (default: the attention's mask)"},
      {"normalize", Switch, edit, "", "Scale the vectors in the first output to length 1"},
      {"metadata", Table, edit, "KEY=VALUE", "Set an entry of the model's metadata. Repeatable"},
      {"remove_metadata", List, edit, "KEY", "Remove an entry of the model's metadata. Repeatable"},
      {"inputs", List, extract, "TENSOR ...",
       "The tensors where it starts. Other tensors that it needs become inputs too", Many},
      {"outputs", List, extract, "TENSOR ...", "The tensors where it ends (default: the model's outputs)", Many},
      {"at", List, split, "TENSOR", "Cut at this tensor; A,B is one cut through both. Repeatable", Required},
      {"function", Word, make_tests, "WORD", "Each call of a function whose name contains this"},
      {"module", Word, make_tests, "WORD", "Each PyTorch module whose class name contains this (dynamo exports)"},
      {"scope", Word, make_tests, "PATH", "Each scope that ends with this path, such as ff/net.0 or 'layers.*'"},
      {"name", Word, make_tests, "NAME", "Call the cases NAME_0, NAME_1 and so on (default: after what selects them)"},
      {"max_outputs", Integer, make_tests, Value("N", "", 1), "Write at most this many cases"},

      // Inspecting, comparing and running.
      {"cuts", Switch, inspect, "", "List good places for split, where few tensors cross"},
      {"layers", Switch, compare, "", "Compare the tensors inside too, and show where they first differ"},
      {"provider", Word, timing, Value("NAME", "cpu"), "The execution provider"},
      {"plugin", File, timing, "FILE", "The library of a plugin provider (default: the one in your Python)"},
      {"provider_option", Table, timing, "KEY=VALUE", "An option of the execution provider. Repeatable"},
      {"device", Integer, timing, "N", "The GPU's number"},
      {"optimized", Switch, timing, "", "Switch ONNX Runtime's own graph optimization off"},
      {"runs", Integer, bench, Value("N", "", 1, 1e6), "The number of runs of each model"},
      {"seconds", Real, bench, Value("X", "3", 0.001), "How long to measure, without --runs"},

      // Recipes and their cache.
      {"variables", Table, build, "NAME=VALUE ...", "Give the recipe's variables other values", Many, "--set"},
      {"only", List, build, "COMPONENT ...", "Build only these components", Many},
      {"skip", List, build, "COMPONENT ...", "Do not build these components", Many},
      {"variants", List, build, "NAME ...", "Build only these variants", Many, "--variant"},
      {"dry_run", Switch, build, "", "Say what would run, and why"},
      {"scheduler", Word, build, "ADDRESS", "Run the steps on this Dask cluster, whose workers see the same files"},
      {"action", Word, cache, "list|prune", "prune removes what is damaged, unfinished or unused for 30 days", operand,
       "action"},
      {"older_than", Real, cache, Value("DAYS", "", 0), "Prune what has not been used for this many days"},
      {"max_size", Size, cache, "SIZE", "Prune the least recently used entries until the cache is this small"},
      {"all", Switch, cache, "", "Prune everything"},
      {"cache", File, build | cache, "DIR", "The cache (default: $ONNXSMITH_CACHE, or ~/.cache/onnxsmith)"},
      {"shell", Word, completion, "bash|zsh", "The shell", operand, "shell"},

      // The check.
      {"data", File, feeding, "PATH",
       "Real inputs: texts (.txt, .csv, .jsonl), sounds, pictures or tensors (.npz, .npy), or a folder of those"},
      {"processor", File, feeding, "DIR_OR_NAME",
       "The folder or hub model with the tokenizer or processor for --data (default: beside the model)"},
      {"mean", Numbers, feeding & ~import, "R,G,B",
       "For images in --data, in place of the processor: the mean to subtract from pixel values of 0 to 255"},
      {"std", Numbers, feeding & ~import, "R,G,B",
       "For images in --data: the standard deviation. If all are below 1, both are for pixel values of 0 to 1"},
      {"tolerance", Real, writing | compare, Value("X", "", 0),
       "The relative error allowed (default: by the precision)"},
      {"verify", Switch, writing, "", "Skip running the result against the original", AlsoForEdits, "--no-verify"},
      {"require_verified", Switch, writing, "", "Fail, and write nothing, when the result cannot be verified",
       AlsoForEdits},
      {"judge_by_parts", Switch, quantizing, "",
       "Accept an output that amplifies rounding errors, such as a vocoder's, if each part of the model passes"},
      {"blame", Switch, rewriting, "", "After a failed check, do not search for the rewrite that causes it", PerRun,
       "--no-blame"},
      {"reproducer", File, rewriting, "DIR",
       "After a failed check, where to save a small model that shows the fault (default: a temporary folder)", PerRun},

      // Files and resources.
      {"external_data", Switch, rewriting | edit | extract | split, "", "Keep weights in a data file even below 2 GB",
       0, "-e,--use-external-data-format"},
      {"layout", Word, optimize | import, "transformers.js", "Name the files of a folder as this client expects them"},
      {"single_file", Switch, optimize, "", "Keep weights below 2 GB in the model, even if the input has a data file"},
      {"overwrite", Switch, writing | exporting | run, "", "Replace an existing result", PerRun},
      {"overwrite", Switch, build, "", "Replace files in the output that no build wrote"},
      {"report", File, quantizing | compare | build, "FILE.html", "Also write an HTML report with charts", PerRun},
      {"explain", Switch, quantizing, "",
       "Show the plan, the rewrites, and why nodes were not fused, converted or quantized", PerRun,
       "-v,--explain,--verbose"},
      {"memory_limit", Size, writing | compare | build, "SIZE",
       "The most memory that calibration and the check may use, such as 2G (default: half of what is free)", PerRun},
      {"runtime", File, feeding | build, "PATH",
       "Use this libonnxruntime.so, or the one in this folder, instead of your Python's or the bundled one", PerRun},
      {"threads", Integer, all, Value("N", "", 1, 1024), "Threads to use (default: one per core)", PerRun},
      {"json", Switch, all, "", "Print the result as one JSON object", Operand},

      // For the steps of a build.
      {"internal_samples", File, optimize},
      {"internal_pipeline_part", File, optimize},
      {"internal_processor", Files, optimize | import},
      {"internal_renamed", Table, optimize},
      {"internal_share", Word, build},
      // For a measure in Python: the pipes that paths go to and scores come from, and the least score.
      {"internal_measure", Files, optimize | import},
      {"internal_min_score", Real, optimize | import},

      // ONNX Runtime's matmul_nbits_quantizer. foreign_flags.cpp says what these and the next mean.
      {"bits", Word, quantizing, "4|8", "", Quantizing | Blocks},
      {"quant_method", Word, quantizing, "default|rtn|hqq|k_quant|gptq", "", Quantizing | Blocks},
      {"symmetric", List, quantizing, "true|false|1|0", "", Quantizing | Blocks | ValueOptional},
      {"nodes_to_include", List, quantizing, "", "", Quantizing | Many},
      {"op_types_to_quantize", List, quantizing, "", "", Quantizing | Many},
      {"quant_axes", List, quantizing, "MatMul:0|Gather:1", "", Quantizing | Blocks | Many},

      // Its static_quantize_runner.
      {"activation_type", Word, rewriting, "", "", Quantizing | StaticRunner},
      {"weight_type", Word, rewriting, "", "", Quantizing | StaticRunner},
      {"calibration_method", Word, rewriting, "minmax|entropy|percentile|distribution", "", Quantizing | StaticRunner},
      {"calib_tensor_range_symmetric", Switch, rewriting, "", "", Quantizing | StaticRunner},
      {"disable_quantize_bias", Switch, rewriting, "", "", Quantizing | StaticRunner},
      {"minimum_real_range", Real, rewriting, Value("", "", 0), "", Quantizing | StaticRunner},
      {"op_per_channel_axis", List, quantize, "", "", StaticRunner | Many},
      {"op_types_to_exclude_output_quantization", List, quantize, "", "", StaticRunner | Many},
      {"tensor_quant_overrides", File, quantize, "", "", StaticRunner},
      {"add_qdq_pair_to_weight", Switch, quantize, "", "", StaticRunner},
      {"dedicated_qdq_pair", Switch, quantize, "", "", StaticRunner},
      {"use_qdq_contrib_ops", Switch, quantize, "", "", StaticRunner},
      {"qdq_disable_weight_adjust_for_int32_bias", Switch, quantize, "", "", StaticRunner},
      {"calib_moving_average", Switch, quantize, "", "", StaticRunner | Ignored},
      {"enable_subgraph", Switch, quantize, "", "", StaticRunner | Ignored},
      {"force_quantize_no_input_check", Switch, quantize, "", "", StaticRunner | Ignored},
      {"matmul_const_b_only", Switch, quantize, "", "", StaticRunner | Ignored},
      {"per_channel", Switch, quantize, "", "", StaticRunner | Ignored},
      {"qdq_keep_removable_activations", Switch, quantize, "", "", StaticRunner | Ignored},

      // Its optimizer.py and optimize_pipeline.py.
      {"provider", Word, optimize, Value(provider_names, "")},
      {"model_type", Word, optimize, "", "", Ignored},
      {"num_heads", Word, optimize, "", "", Ignored},
      {"hidden_size", Word, optimize, "", "", Ignored},
      {"opt_level", Word, optimize, "", "", Ignored},
      {"use_raw_attention_mask", Switch, optimize, "", "", Ignored},
      {"use_group_norm_channels_first", Switch, optimize, "", "", Ignored},
      {"convert_attribute", Switch, optimize, "", "", Ignored},
      {"use_multi_head_attention", Switch, optimize},
      {"enable_gelu_approximation", Switch, optimize},
      {"use_mask_index", Switch, optimize},
      {"no_attention_mask", Switch, optimize},
      {"float16", Switch, optimize},
      {"input_int32", Switch, optimize},
      {"use_gpu", Switch, optimize},
      {"inspect", Switch, optimize},
  });
}

}  // namespace onnxsmith::command

namespace onnxsmith {
inline constexpr auto option_table = command::rows();
}  // namespace onnxsmith
