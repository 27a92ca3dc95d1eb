// Written by scripts/kernel_tables from releases 1.25, 1.27, 1.32.
R"(
Abs 6 6 0 1000 T=float,float16
Abs 13 13 0 1000 T=float,float16
Acos 7 7 0 1000 T=float,float16
Acosh 9 9 0 1000 T=float,float16
Add 7 7 0 1000 T=float,float16,int32,uint32
Add 13 13 0 1000 T=float,float16,int32,uint32
Add 14 14 0 1000 T=float,float16,int32,uint32
And 7 7 0 1000 T=bool
ArgMax 1 1 0 1000 T=float,float16,int32,uint32
ArgMax 11 11 0 1000 T=float,float16,int32,uint32
ArgMax 12 12 0 1000 T=float,float16,int32,uint32
ArgMax 13 13 0 1000 T=float,float16,int32,uint32
ArgMin 1 1 0 1000 T=float,float16,int32,uint32
ArgMin 11 11 0 1000 T=float,float16,int32,uint32
ArgMin 12 12 0 1000 T=float,float16,int32,uint32
ArgMin 13 13 0 1000 T=float,float16,int32,uint32
Asin 7 7 0 1000 T=float,float16
Asinh 9 9 0 1000 T=float,float16
Atan 7 7 0 1000 T=float,float16
Atanh 9 9 0 1000 T=float,float16
AveragePool 7 7 0 1000 T=float,float16
AveragePool 10 10 0 1000 T=float,float16
AveragePool 11 11 0 1000 T=float,float16
AveragePool 19 19 32 1000 T=float,float16
AveragePool 22 22 32 1000 T=float,float16
BatchNormalization 7 7 0 1000 T=float,float16
BatchNormalization 9 9 0 1000 T=float,float16
BatchNormalization 14 14 0 1000 T=float,float16 U=float,float16
BatchNormalization 15 15 0 1000 T=float,float16 T1=float,float16 T2=float,float16
Cast 6 6 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 6 6 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 9 9 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 9 9 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 13 13 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 13 13 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 19 19 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 19 19 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 21 21 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 21 21 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 23 23 0 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 23 23 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 24 24 27 31 T1=bool,float,float16,int32,uint32 T2=bool,float,float16,int32,uint32
Cast 24 24 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Cast 25 25 32 1000 T1=bool,float,float16,int32,uint32,uint8 T2=bool,float,float16,int32,int64,uint32,uint8
Ceil 6 6 0 1000 T=float,float16
Ceil 13 13 0 1000 T=float,float16
Clip 11 11 0 1000 T=float,float16
Clip 12 12 0 31 T=float,float16
Clip 12 12 32 1000 T=float,float16,int32,uint32
Clip 13 13 0 31 T=float,float16
Clip 13 13 32 1000 T=float,float16,int32,uint32
Concat 4 4 0 1000 T=float,float16,int32,uint32
Concat 11 11 0 1000 T=float,float16,int32,uint32
Concat 13 13 0 1000 T=float,float16,int32,uint32
Conv 1 1 0 1000 T=float,float16
Conv 11 11 0 1000 T=float,float16
Conv 22 22 0 1000 T=float,float16
ConvTranspose 1 1 0 1000 T=float,float16
ConvTranspose 11 11 0 1000 T=float,float16
Cos 7 7 0 1000 T=float,float16
Cosh 9 9 0 1000 T=float,float16
CumSum 11 11 0 31 T=float T2=int32,int64
CumSum 11 11 32 1000 T=float,int32,uint32 T2=int32,int64
CumSum 14 14 0 31 T=float,float16 T2=int32,int64
CumSum 14 14 32 1000 T=float,float16,int32,uint32 T2=int32,int64
DFT 17 17 32 1000 T1=float,float16
DFT 20 20 32 1000 T1=float,float16
DepthToSpace 11 11 0 1000 T=float,float16
DepthToSpace 13 13 0 1000 T=float,float16
DequantizeLinear 10 10 0 1000 T=int32,int8,uint8
DequantizeLinear 13 13 0 1000 T=int32,int8,uint8
DequantizeLinear 19 19 0 1000 T1=int32,int8,uint8 T2=float,float16
DequantizeLinear 21 21 0 1000 T1=int32,int4,int8,uint4,uint8 T2=float,float16
DequantizeLinear 23 23 0 1000 T1=int32,int4,int8,uint4,uint8 T2=float,float16
Div 7 7 0 1000 T=float,float16,int32,uint32
Div 13 13 0 1000 T=float,float16,int32,uint32
Div 14 14 0 1000 T=float,float16,int32,uint32
Einsum 12 12 0 1000 T=float,float16
Elu 6 6 0 1000 T=float,float16
Equal 7 7 0 1000 T=int32
Equal 11 11 0 1000 T=float,float16,int32,uint32
Equal 13 13 0 1000 T=float,float16,int32,uint32
Equal 19 19 0 1000 T=float,float16,int32,uint32
Erf 9 9 0 1000 T=float,float16
Erf 13 13 0 1000 T=float,float16
Exp 6 6 0 1000 T=float,float16
Exp 13 13 0 1000 T=float,float16
Expand 8 8 0 31 T=bool,float,float16,int32,uint32
Expand 8 8 32 1000 T=bool,float,float16,int32,uint32,uint8
Expand 13 13 0 31 T=bool,float,float16,int32,uint32
Expand 13 13 32 1000 T=bool,float,float16,int32,uint32,uint8
Flatten 1 1 0 1000 T=float,float16
Flatten 9 9 0 1000 T=bool,float,float16,int32,uint32
Flatten 11 11 0 1000 T=bool,float,float16,int32,uint32
Flatten 13 13 0 1000 T=bool,float,float16,int32,uint32
Flatten 21 21 0 1000 T=bool,float,float16,int32,uint32
Floor 6 6 0 1000 T=float,float16
Floor 13 13 0 1000 T=float,float16
GRU 7 7 32 1000 T=float
GRU 14 14 32 1000 T=float
Gather 1 1 0 31 T=bool,float,float16,int32,uint32 Tind=int32,int64
Gather 1 1 32 1000 T=bool,float,float16,int32,uint32,uint8 Tind=int32,int64
Gather 11 11 0 31 T=bool,float,float16,int32,uint32 Tind=int32,int64
Gather 11 11 32 1000 T=bool,float,float16,int32,uint32,uint8 Tind=int32,int64
Gather 13 13 0 31 T=bool,float,float16,int32,uint32 Tind=int32,int64
Gather 13 13 32 1000 T=bool,float,float16,int32,uint32,uint8 Tind=int32,int64
GatherElements 11 11 0 1000 T=float,float16 Tind=int32,int64
GatherElements 13 13 0 1000 T=float,float16 Tind=int32,int64
GatherND 11 11 0 1000 T=float,float16,int32,uint32
GatherND 12 12 0 1000 T=float,float16,int32,uint32
GatherND 13 13 0 1000 T=float,float16,int32,uint32
Gelu 20 20 0 1000 T=float,float16
Gemm 7 7 0 1000 T=float,float16
Gemm 9 9 0 1000 T=float,float16,int32,uint32
Gemm 11 11 0 1000 T=float,float16,int32,uint32
Gemm 13 13 0 1000 T=float,float16,int32,uint32
GlobalAveragePool 1 1 0 1000 T=float,float16
GlobalMaxPool 1 1 0 1000 T=float,float16
Greater 7 7 0 1000 T=float,float16
Greater 9 9 0 1000 T=float,float16,int32,uint32
Greater 13 13 0 1000 T=float,float16,int32,uint32
GreaterOrEqual 12 12 0 1000 T=float,float16,int32,uint32
GreaterOrEqual 16 16 0 1000 T=float,float16,int32,uint32
GridSample 16 16 27 1000 T1=float,float16 T2=float,float16
HardSigmoid 6 6 0 1000 T=float,float16
HardSwish 14 14 32 1000 T=float,float16
Identity 1 1 0 1000 T=float,float16,int32,uint32
Identity 13 13 0 1000 T=float,float16,int32,uint32
Identity 14 14 0 1000 V=float,float16,int32,uint32
Identity 16 16 0 1000 V=float,float16,int32,uint32
Identity 19 19 0 1000 V=float,float16,int32,uint32
Identity 21 21 0 1000 V=float,float16,int32,uint32
Identity 23 23 0 1000 V=float,float16,int32,uint32
Identity 24 24 0 1000 V=float,float16,int32,uint32
Identity 25 25 0 1000 V=float,float16,int32,uint32
InstanceNormalization 6 6 0 1000 T=float,float16
InstanceNormalization 22 22 0 1000 T=float,float16
LSTM 7 7 27 1000 T=float
LSTM 14 14 27 1000 T=float
LayerNormalization 1 1 0 1000 T=float,float16 V=float,float16
LayerNormalization 17 17 0 1000 T=float,float16
LeakyRelu 6 6 0 1000 T=float,float16
LeakyRelu 16 16 0 1000 T=float,float16
Less 7 7 0 1000 T=float,float16
Less 9 9 0 1000 T=float,float16,int32,uint32
Less 13 13 0 1000 T=float,float16,int32,uint32
LessOrEqual 12 12 0 1000 T=float,float16,int32,uint32
LessOrEqual 16 16 0 1000 T=float,float16,int32,uint32
Log 6 6 0 1000 T=float,float16
Log 13 13 0 1000 T=float,float16
LpNormalization 1 1 0 1000 T=float,float16
LpNormalization 22 22 0 1000 T=float,float16
MatMul 1 1 0 1000 T=float,float16
MatMul 9 9 0 1000 T=float,float16
MatMul 13 13 0 1000 T=float,float16
Max 8 8 32 1000 T=float,float16
Max 12 12 32 1000 T=float,float16,int32,uint32
Max 13 13 32 1000 T=float,float16,int32,uint32
MaxPool 1 1 0 1000 T=float,float16
MaxPool 8 8 0 1000 T=float,float16
MaxPool 10 10 0 1000 T=float,float16
MaxPool 11 11 0 1000 T=float,float16
MaxPool 12 12 0 1000 T=float,float16
MemcpyFromHost 1 1 0 1000 T=bool,float,float16,int32,int64,int8,uint32,uint8
MemcpyToHost 1 1 0 1000 T=bool,float,float16,int32,int64,int8,uint32,uint8
Min 8 8 32 1000 T=float,float16
Min 12 12 32 1000 T=float,float16,int32,uint32
Min 13 13 32 1000 T=float,float16,int32,uint32
Mul 7 7 0 1000 T=float,float16,int32,uint32
Mul 13 13 0 1000 T=float,float16,int32,uint32
Mul 14 14 0 1000 T=float,float16,int32,uint32
Neg 6 6 0 1000 T=float,float16
Neg 13 13 0 1000 T=float,float16
Not 1 1 0 1000 T=bool
PRelu 7 7 32 1000 T=float,float16
PRelu 9 9 32 1000 T=float,float16
PRelu 16 16 32 1000 T=float,float16
Pad 2 2 0 1000 T=float,float16
Pad 11 11 0 1000 T=float,float16,int32,uint32
Pad 13 13 0 1000 T=float,float16,int32,uint32
Pad 18 18 0 1000 T=float,float16,int32,uint32
Pad 19 19 0 1000 T=float,float16,int32,uint32
Pad 21 21 0 1000 T=float,float16,int32,uint32
Pad 23 23 0 1000 T=float,float16,int32,uint32
Pow 7 7 0 1000 T=float,float16
Pow 12 12 0 1000 T=float,float16,int32 T1=float,float16,int32,uint32
Pow 13 13 0 1000 T=float,float16,int32 T1=float,float16,int32,uint32
Pow 15 15 0 1000 T=float,float16,int32 T1=float,float16,int32,uint32
RMSNormalization 23 23 0 1000 T=float,float16 V=float,float16
Range 11 11 0 1000 T=float,int32
Reciprocal 6 6 0 1000 T=float,float16
Reciprocal 13 13 0 1000 T=float,float16
ReduceL1 1 1 0 1000 T=float,float16,int32,uint32
ReduceL1 11 11 0 1000 T=float,float16,int32,uint32
ReduceL1 13 13 0 1000 T=float,float16,int32,uint32
ReduceL1 18 18 0 1000 T=float,float16,int32,uint32
ReduceL2 1 1 0 1000 T=float,float16,int32,uint32
ReduceL2 11 11 0 1000 T=float,float16,int32,uint32
ReduceL2 13 13 0 1000 T=float,float16,int32,uint32
ReduceL2 18 18 0 1000 T=float,float16,int32,uint32
ReduceLogSum 1 1 0 1000 T=float,float16,int32,uint32
ReduceLogSum 11 11 0 1000 T=float,float16,int32,uint32
ReduceLogSum 13 13 0 1000 T=float,float16,int32,uint32
ReduceLogSum 18 18 0 1000 T=float,float16,int32,uint32
ReduceLogSumExp 1 1 0 1000 T=float,float16,int32,uint32
ReduceLogSumExp 11 11 0 1000 T=float,float16,int32,uint32
ReduceLogSumExp 13 13 0 1000 T=float,float16,int32,uint32
ReduceLogSumExp 18 18 0 1000 T=float,float16,int32,uint32
ReduceMax 1 1 0 1000 T=float,float16,int32,uint32
ReduceMax 11 11 0 1000 T=float,float16,int32,uint32
ReduceMax 12 12 0 1000 T=float,float16,int32,uint32
ReduceMax 13 13 0 1000 T=float,float16,int32,uint32
ReduceMax 18 18 0 1000 T=float,float16,int32,uint32
ReduceMax 20 20 0 1000 T=float,float16,int32,uint32
ReduceMean 1 1 0 1000 T=float,float16,int32,uint32
ReduceMean 11 11 0 1000 T=float,float16,int32,uint32
ReduceMean 13 13 0 1000 T=float,float16,int32,uint32
ReduceMean 18 18 0 1000 T=float,float16,int32,uint32
ReduceMin 1 1 0 1000 T=float,float16,int32,uint32
ReduceMin 11 11 0 1000 T=float,float16,int32,uint32
ReduceMin 12 12 0 1000 T=float,float16,int32,uint32
ReduceMin 13 13 0 1000 T=float,float16,int32,uint32
ReduceMin 18 18 0 1000 T=float,float16,int32,uint32
ReduceMin 20 20 0 1000 T=float,float16,int32,uint32
ReduceProd 1 1 0 1000 T=float,float16,int32,uint32
ReduceProd 11 11 0 1000 T=float,float16,int32,uint32
ReduceProd 13 13 0 1000 T=float,float16,int32,uint32
ReduceProd 18 18 0 1000 T=float,float16,int32,uint32
ReduceSum 1 1 0 1000 T=float,float16,int32,uint32
ReduceSum 11 11 0 1000 T=float,float16,int32,uint32
ReduceSum 13 13 0 1000 T=float,float16,int32,uint32
ReduceSumSquare 1 1 0 1000 T=float,float16,int32,uint32
ReduceSumSquare 11 11 0 1000 T=float,float16,int32,uint32
ReduceSumSquare 13 13 0 1000 T=float,float16,int32,uint32
ReduceSumSquare 18 18 0 1000 T=float,float16,int32,uint32
Relu 6 6 0 1000 T=float,float16
Relu 13 13 0 1000 T=float,float16
Relu 14 14 0 1000 T=float,float16
Reshape 5 5 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 5 5 0 31 T=float,float16,int32,uint32
Reshape 13 13 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 13 13 0 31 T=float,float16,int32,uint32
Reshape 14 14 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 14 14 0 31 T=float,float16,int32,uint32
Reshape 19 19 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 19 19 0 31 T=float,float16,int32,uint32
Reshape 21 21 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 21 21 0 31 T=float,float16,int32,uint32
Reshape 23 23 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 23 23 0 31 T=float,float16,int32,uint32
Reshape 24 24 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 24 24 0 31 T=float,float16,int32,uint32
Reshape 25 25 32 1000 T=bool,float,float16,int32,uint32,uint8
Reshape 25 25 0 31 T=float,float16,int32,uint32
Resize 10 10 0 1000 T=float,float16,int32,uint32
Resize 11 11 0 1000 T1=float,float16,int32,uint32 T2=float,float16
Resize 13 13 0 1000 T1=float,float16,int32,uint32
Resize 18 18 0 1000 T1=float,float16,int32,uint32
Resize 19 19 0 1000 T1=float,float16,int32,uint32
RotaryEmbedding 23 23 0 1000 T=float,float16
ScatterElements 11 11 0 1000 T=float,float16,int32,uint32 Tind=int32,int64
ScatterElements 13 13 0 1000 T=float,float16,int32,uint32 Tind=int32,int64
ScatterElements 16 16 0 1000 T=float,float16,int32,uint32 Tind=int32,int64
ScatterElements 18 18 0 1000 T=float,float16,int32,uint32 Tind=int32,int64
ScatterND 11 11 0 1000 T=float,float16,int32,uint32
ScatterND 13 13 0 1000 T=float,float16,int32,uint32
ScatterND 16 16 0 1000 T=float,float16,int32,uint32
ScatterND 18 18 0 1000 T=float,float16,int32,uint32
Shape 1 1 0 1000 T=float,float16,int32,uint32
Shape 13 13 0 1000 T=float,float16,int32,uint32
Shape 15 15 0 1000 T=float,float16,int32,uint32
Shape 19 19 0 1000 T=float,float16,int32,uint32
Shape 21 21 0 1000 T=float,float16,int32,uint32
Shape 23 23 0 1000 T=float,float16,int32,uint32
Shape 24 24 27 1000 T=float,float16,int32,uint32
Sigmoid 6 6 0 1000 T=float,float16
Sigmoid 13 13 0 1000 T=float,float16
SimplifiedLayerNormalization 1 1 0 1000 T=float,float16 V=float,float16
Sin 7 7 0 1000 T=float,float16
Sinh 9 9 0 1000 T=float,float16
Slice 1 1 0 1000 T=float,float16
Slice 10 10 0 1000 T=float,float16 Tind=int32,int64
Slice 11 11 0 1000 T=float,float16 Tind=int32,int64
Slice 13 13 0 1000 T=float,float16 Tind=int32,int64
Softmax 1 1 0 1000 T=float,float16
Softmax 11 11 0 1000 T=float,float16
Softmax 13 13 0 1000 T=float,float16
Softplus 1 1 0 1000 T=float,float16
Softplus 22 22 0 1000 T=float,float16
Split 2 2 0 1000 T=float,float16,int32,uint32
Split 11 11 0 1000 T=float,float16,int32,uint32
Split 13 13 0 1000 T=float,float16,int32,uint32
Split 18 18 0 1000 T=float,float16,int32,uint32
Sqrt 6 6 0 1000 T=float,float16
Sqrt 13 13 0 1000 T=float,float16
Squeeze 1 1 0 1000 T=float,float16,int32,uint32
Squeeze 11 11 0 1000 T=float,float16,int32,uint32
Squeeze 13 13 0 1000 T=float,float16,int32,uint32
Squeeze 21 21 0 1000 T=float,float16,int32,uint32
Squeeze 23 23 0 1000 T=float,float16,int32,uint32
Squeeze 24 24 0 1000 T=float,float16,int32,uint32
Sub 7 7 0 1000 T=float,float16,int32,uint32
Sub 13 13 0 1000 T=float,float16,int32,uint32
Sub 14 14 0 1000 T=float,float16,int32,uint32
Tan 7 7 0 1000 T=float,float16
Tanh 6 6 0 1000 T=float,float16
Tanh 13 13 0 1000 T=float,float16
ThresholdedRelu 10 10 0 1000 T=float,float16
Tile 6 6 0 31 T=float,float16 T1=int64
Tile 6 6 32 1000 T=float,float16,int32,uint32 T1=int64
Tile 13 13 0 31 T=float,float16 T1=int64
Tile 13 13 32 1000 T=float,float16,int32,uint32 T1=int64
TopK 1 1 0 1000 T=float,float16
TopK 10 10 0 1000 T=float,float16
TopK 11 11 0 1000 T=float,float16
TopK 24 24 0 1000 T=float,float16
Transpose 1 1 0 1000 T=float,float16,int32,uint32
Transpose 13 13 0 1000 T=float,float16,int32,uint32
Transpose 21 21 0 1000 T=float,float16,int32,uint32
Transpose 23 23 0 1000 T=float,float16,int32,uint32
Transpose 24 24 0 1000 T=float,float16,int32,uint32
Trilu 14 14 32 1000 T=float,float16,int32,uint32
Unsqueeze 1 1 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 11 11 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 13 13 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 21 21 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 23 23 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 24 24 0 1000 T=bool,float,float16,int32,uint32
Unsqueeze 25 25 0 1000 T=bool,float,float16,int32,uint32
Where 9 9 0 1000 B=bool T=bool,float,float16,int32,uint32
Where 16 16 0 1000 B=bool T=bool,float,float16,int32,uint32
com.microsoft::Attention 1 1 0 1000 T=float,float16
com.microsoft::BiasAdd 1 1 0 1000 T=float,float16
com.microsoft::BiasGelu 1 1 0 1000 T=float,float16
com.microsoft::BiasSplitGelu 1 1 0 1000 T=float,float16
com.microsoft::BranchwiseRMSNorm 1 1 32 1000 T=float,float16
com.microsoft::CausalConvWithState 1 1 0 31 T=float,float16
com.microsoft::DynamicSparseAttention 1 1 32 1000 M=int32 TQuery=float,float16
com.microsoft::EngramGate 1 1 32 1000 T=float,float16
com.microsoft::FastGelu 1 1 0 1000 T=float,float16
com.microsoft::FusedConv 1 1 0 1000 T=float,float16
com.microsoft::GatedAdd 1 1 32 1000 T=float,float16
com.microsoft::GatedRMSNorm 1 1 32 1000 T=float,float16
com.microsoft::GatherBlockQuantized 1 1 0 1000 T1=int4,uint4,uint8 T2=float,float16 Tind=int32,int64
com.microsoft::Gelu 1 1 0 1000 T=float,float16
com.microsoft::GroupNorm 1 1 32 1000 M=float,float16 T=float,float16
com.microsoft::GroupQueryAttention 1 1 0 1000 M=int32 T=float,float16
com.microsoft::HyperConnectionPostMix 1 1 32 1000 M=float,float16 T=float,float16
com.microsoft::HyperConnectionPreMix 1 1 32 1000 M=float,float16 T=float,float16
com.microsoft::LinearAttention 1 1 0 1000 T=float,float16
com.microsoft::MRotaryEmbedding 1 1 32 1000 M=int64 T=float,float16
com.microsoft::MatMulBnb4 1 1 32 1000 T1=float,float16 T2=uint8
com.microsoft::MatMulNBits 1 1 0 1000 T1=float,float16 T2=uint8
com.microsoft::MatMulNBitsQkv 1 1 27 1000 T1=float,float16 T2=uint8
com.microsoft::MoE 1 1 32 1000 T=float,float16
com.microsoft::QMoE 1 1 27 1000 T=float,float16 T1=uint8
com.microsoft::QMoE 1 1 0 26 T=float,float16 T1=uint8 T2=float,float16
com.microsoft::QuickGelu 1 1 0 1000 T=float,float16
com.microsoft::RotaryEmbedding 1 1 0 1000 M=int64 T=float,float16
com.microsoft::ScaledSiLU 1 1 32 1000 T=float,float16
com.microsoft::SkipGroupNorm 1 1 32 1000 M=float,float16 T=float,float16
com.microsoft::SkipLayerNormalization 1 1 0 1000 T=float,float16
com.microsoft::SkipSimplifiedLayerNormalization 1 1 0 1000 T=float,float16
com.microsoft::VarlenCausalConvWithState 1 1 32 1000 M=int32 T=float,float16
)"
