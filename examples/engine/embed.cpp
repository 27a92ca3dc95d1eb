// Runs a BERT-like model on two sentences with one set of buffers: embed MODEL [LIBONNXRUNTIME]

#include <onnxsmith/engine.h>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: embed MODEL [LIBONNXRUNTIME]");
  onnxsmith::Engine::Options options;
  if (argc > 2) options.library = argv[2];
  onnxsmith::Engine engine(options);

  auto& binding = engine.load("encoder", argv[1]).bind({{"input_ids", {1, 3}}, {"attention_mask", {1, 3}}});
  std::fill_n(static_cast<int64_t*>(binding.input("attention_mask").data), 3, 1);
  for (const auto& sentence : {std::vector<int64_t>{1, 7, 2}, {1, 9, 2}}) {
    std::copy(sentence.begin(), sentence.end(), static_cast<int64_t*>(binding.input("input_ids").data));
    binding.run();
    std::cout << static_cast<const float*>(binding.output("last_hidden_state").data)[0] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
