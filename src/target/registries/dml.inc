// Written by scripts/kernel_tables from releases 1.15, 1.16, 1.17, 1.18, 1.19, 1.20, 1.21, 1.22, 1.23, 1.24.
R"(
Abs 6 6 0 1000 T=float,float16,int16,int32,int64,int8
Abs 13 13 0 1000 T=float,float16,int16,int32,int64,int8
Acos 7 7 0 1000 T=float,float16
Acosh 9 9 0 1000 T=float,float16
Add 7 7 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 14 14 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Affine 1 1 0 1000 T=float,float16
And 7 7 0 1000 T=bool
ArgMax 1 1 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 11 11 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 1 1 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 11 11 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Asin 7 7 0 1000 T=float,float16
Asinh 9 9 0 1000 T=float,float16
Atan 7 7 0 1000 T=float,float16
Atanh 9 9 0 1000 T=float,float16
AveragePool 7 7 0 1000 T=float,float16
AveragePool 10 10 0 1000 T=float,float16
AveragePool 11 11 0 1000 T=float,float16
AveragePool 19 19 17 1000 T=float,float16
BatchNormalization 7 7 0 1000 T=float,float16
BatchNormalization 9 9 0 1000 T=float,float16
BatchNormalization 14 14 0 1000 T=float,float16
BatchNormalization 15 15 0 1000 T=float,float16
BitShift 11 11 0 1000 T=uint16,uint32,uint64,uint8
BitwiseAnd 18 18 16 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseNot 18 18 16 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseOr 18 18 16 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseXor 18 18 16 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 19 19 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 21 21 20 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 19 19 18 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 21 21 21 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Ceil 6 6 0 1000 T=float,float16
Ceil 13 13 0 1000 T=float,float16
Celu 12 12 0 1000 T=float,float16
Clip 6 6 0 1000 T=float,float16
Clip 11 11 0 1000 T=float,float16
Clip 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Clip 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Col2Im 18 18 19 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 4 4 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConcatFromSequence 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 9 9 16 17 T1=int64
ConstantOfShape 9 9 0 15 T1=int64 T2=bool
ConstantOfShape 9 9 18 19 T1=int64 T2=bool
ConstantOfShape 9 9 20 1000 T1=int64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 21 21 21 1000 T1=int64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Conv 1 1 0 1000 T=float,float16
Conv 11 11 0 1000 T=float,float16
ConvInteger 10 10 19 19 T1=int8,uint8 T2=int32 T3=bool,int32,int8,string,uint16
ConvInteger 10 10 0 15 T1=int8,uint8 T2=int32 T3=float,float16
ConvInteger 10 10 18 18 T1=int8,uint8 T2=int32 T3=float,float16
ConvInteger 10 10 16 17 T1=int8,uint8 T2=int32 T3=int8,uint8
ConvInteger 10 10 20 1000 T1=int8,uint8 T2=int8,uint8 T3=int32
ConvTranspose 1 1 0 1000 T=float,float16
ConvTranspose 11 11 0 1000 T=float,float16
Cos 7 7 0 1000 T=float,float16
Cosh 9 9 0 1000 T=float,float16
Crop 1 1 0 1000 T=float,float16
CumSum 11 11 0 1000 T=float,float16,int32,int64,uint32,uint64
CumSum 14 14 0 1000 T=float,float16,int32,int64,uint32,uint64
DepthToSpace 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DepthToSpace 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DepthToSpace 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DequantizeLinear 10 10 0 1000 T=int32,int8,uint8
DequantizeLinear 13 13 0 1000 T=int32,int8,uint8
DequantizeLinear 19 19 18 1000 T1=int32,int8,uint8 T2=float,float16
DequantizeLinear 21 21 20 1000 T1=int4,int8,uint4,uint8 T2=float,float16
Div 7 7 16 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 7 7 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Div 13 13 16 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 13 13 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Div 14 14 16 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 14 14 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Dropout 7 7 0 1000 T=float,float16
DynamicQuantizeLinear 11 11 16 17 T1=float
DynamicQuantizeLinear 11 11 19 19 T1=float
DynamicQuantizeLinear 11 11 18 18 T1=float T2=float
DynamicQuantizeLinear 11 11 0 15 T1=float T2=int64,int8,uint32
DynamicQuantizeLinear 11 11 20 1000 T1=float T2=int8,uint8
Einsum 12 12 0 1000 T=float,float16
Elu 6 6 0 1000 T=float,float16
Equal 7 7 16 17 T=float,float16
Equal 7 7 20 1000 T=float,float16 T1=bool
Equal 7 7 19 19 T=float,float16 T1=bool,int32,string
Equal 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 11 11 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 11 11 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Equal 11 11 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Equal 11 11 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Equal 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 13 13 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Equal 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Equal 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Equal 19 19 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Equal 19 19 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Erf 9 9 0 1000 T=float,float16
Erf 13 13 0 1000 T=float,float16
Exp 6 6 0 1000 T=float,float16
Exp 13 13 0 1000 T=float,float16
Expand 8 8 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Expand 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
EyeLike 9 9 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
EyeLike 9 9 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool
EyeLike 9 9 20 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
EyeLike 9 9 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=float,float16,int32
Flatten 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 9 9 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 21 21 21 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Floor 6 6 0 1000 T=float,float16
Floor 13 13 0 1000 T=float,float16
GRU 7 7 0 1000 T=float,float16
GRU 14 14 0 1000 T=float,float16
Gather 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Gather 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Gather 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherElements 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherElements 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherND 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherND 12 12 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherND 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gemm 7 7 0 1000 T=float,float16
Gemm 9 9 0 1000 T=float,float16
Gemm 11 11 0 1000 T=float,float16
Gemm 13 13 0 1000 T=float,float16
GlobalAveragePool 1 1 0 1000 T=float,float16
GlobalLpPool 2 2 0 1000 T=float,float16
GlobalMaxPool 1 1 0 1000 T=float,float16
Greater 7 7 16 17 T=float,float16
Greater 7 7 20 1000 T=float,float16 T1=bool
Greater 7 7 19 19 T=float,float16 T1=bool,int32,string
Greater 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 9 9 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 9 9 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Greater 9 9 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Greater 9 9 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Greater 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 13 13 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Greater 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Greater 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GreaterOrEqual 12 12 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GreaterOrEqual 12 12 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
GreaterOrEqual 12 12 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
GreaterOrEqual 12 12 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GreaterOrEqual 16 16 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GreaterOrEqual 16 16 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
GreaterOrEqual 16 16 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
GreaterOrEqual 16 16 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GroupNorm 21 21 21 1000 M=float,float16 T=float,float16
HardSigmoid 6 6 0 1000 T=float,float16
Hardmax 1 1 0 1000 T=float,float16
Hardmax 11 11 0 1000 T=float,float16
Hardmax 13 13 0 1000 T=float,float16
Identity 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 14 14 0 1000 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 16 16 0 1000 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 19 19 18 1000 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 21 21 21 1000 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ImageScaler 1 1 0 1000 T=float,float16
InstanceNormalization 6 6 0 1000 T=float,float16
IsInf 10 10 16 17 T1=float
IsInf 10 10 19 19 T1=float
IsInf 10 10 20 1000 T1=float T2=bool
IsInf 10 10 0 15 T1=float T2=int64
IsInf 10 10 18 18 T1=float T2=int64
IsInf 20 20 19 19 T1=float
IsInf 20 20 20 1000 T1=float T2=bool
IsInf 20 20 18 18 T1=float T2=int64
IsNaN 9 9 16 17 T1=float,float16
IsNaN 9 9 20 1000 T1=float,float16 T2=bool
IsNaN 9 9 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 9 9 0 15 T1=float,float16 T2=float
IsNaN 9 9 18 18 T1=float,float16 T2=float
IsNaN 13 13 16 17 T1=float,float16
IsNaN 13 13 20 1000 T1=float,float16 T2=bool
IsNaN 13 13 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 13 13 0 15 T1=float,float16 T2=float
IsNaN 13 13 18 18 T1=float,float16 T2=float
IsNaN 20 20 20 1000 T1=float,float16 T2=bool
IsNaN 20 20 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 20 20 18 18 T1=float,float16 T2=float
LRN 1 1 0 1000 T=float,float16
LRN 13 13 0 1000 T=float,float16
LSTM 7 7 0 1000 T=float,float16
LSTM 14 14 0 1000 T=float,float16
LayerNormalization 1 1 16 16 T=float,float16
LayerNormalization 1 1 18 1000 T=float,float16 U=float,float16 V=float,float16
LayerNormalization 1 1 17 17 T=float,float16 V=float
LayerNormalization 1 1 0 15 T=float,float16 V=float,float16
LayerNormalization 17 17 16 17 T=float,float16
LayerNormalization 17 17 0 15 T=float,float16 U=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
LayerNormalization 17 17 18 19 T=float,float16 U=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
LayerNormalization 17 17 20 1000 T=float,float16 U=float
LeakyRelu 6 6 0 1000 T=float,float16
LeakyRelu 16 16 0 1000 T=float,float16
Less 7 7 16 17 T=float,float16
Less 7 7 20 1000 T=float,float16 T1=bool
Less 7 7 19 19 T=float,float16 T1=bool,int32,string
Less 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 9 9 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 9 9 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Less 9 9 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Less 9 9 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Less 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 13 13 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Less 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Less 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
LessOrEqual 12 12 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
LessOrEqual 12 12 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
LessOrEqual 12 12 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
LessOrEqual 12 12 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
LessOrEqual 16 16 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
LessOrEqual 16 16 20 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
LessOrEqual 16 16 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
LessOrEqual 16 16 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Log 6 6 0 1000 T=float,float16
Log 13 13 0 1000 T=float,float16
LogSoftmax 1 1 0 1000 T=float,float16
LogSoftmax 11 11 0 1000 T=float,float16
LogSoftmax 13 13 0 1000 T=float,float16
LpNormalization 1 1 0 1000 T=float,float16
LpPool 2 2 0 1000 T=float,float16
LpPool 11 11 0 1000 T=float,float16
LpPool 18 18 17 1000 T=float,float16
MatMul 1 1 0 1000 T=float,float16
MatMul 9 9 0 1000 T=float,float16
MatMul 13 13 0 1000 T=float,float16
MatMulInteger 10 10 19 19 T1=int8,uint8 T2=int32 T3=bool,int32,int8,string,uint16
MatMulInteger 10 10 0 15 T1=int8,uint8 T2=int32 T3=float,float16
MatMulInteger 10 10 18 18 T1=int8,uint8 T2=int32 T3=float,float16
MatMulInteger 10 10 16 17 T1=int8,uint8 T2=int32 T3=int8,uint8
MatMulInteger 10 10 20 1000 T1=int8,uint8 T2=int8,uint8 T3=int32
Max 6 6 0 1000 T=float,float16
Max 8 8 0 1000 T=float,float16
Max 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Max 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxPool 1 1 0 1000 T=float,float16
MaxPool 8 8 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 8 8 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 8 8 20 1000 I=int64 T=float,float16,int8,uint8
MaxPool 8 8 16 17 T=float,float16,int8,uint8
MaxPool 10 10 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 10 10 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 10 10 20 1000 I=int64 T=float,float16,int8,uint8
MaxPool 10 10 16 17 T=float,float16,int8,uint8
MaxPool 11 11 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 11 11 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 11 11 20 1000 I=int64 T=float,float16,int8,uint8
MaxPool 11 11 16 17 T=float,float16,int8,uint8
MaxPool 12 12 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 12 12 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 12 12 20 1000 I=int64 T=float,float16,int8,uint8
MaxPool 12 12 16 17 T=float,float16,int8,uint8
MaxRoiPool 1 1 0 1000 T=float,float16
MaxUnpool 9 9 16 17 T1=float,float16
MaxUnpool 9 9 0 15 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 9 9 18 18 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 9 9 19 19 T1=float,float16 T2=bool,int32,int8
MaxUnpool 9 9 20 1000 T1=float,float16 T2=int64
MaxUnpool 11 11 16 17 T1=float,float16
MaxUnpool 11 11 0 15 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 11 11 18 18 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 11 11 19 19 T1=float,float16 T2=bool,int32,int8
MaxUnpool 11 11 20 1000 T1=float,float16 T2=int64
Mean 6 6 0 1000 T=float,float16
Mean 8 8 0 1000 T=float,float16
Mean 13 13 0 1000 T=float,float16
MeanVarianceNormalization 1 1 0 1000 T=float,float16
MeanVarianceNormalization 9 9 0 1000 T=float,float16
MeanVarianceNormalization 13 13 0 1000 T=float,float16
MemcpyFromHost 1 1 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8
MemcpyFromHost 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
MemcpyToHost 1 1 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8
MemcpyToHost 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Min 6 6 0 1000 T=float,float16
Min 8 8 0 1000 T=float,float16
Min 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Min 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mod 10 10 0 1000 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Mod 13 13 0 1000 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Mul 7 7 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mul 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mul 14 14 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Neg 6 6 0 1000 T=float,float16,int16,int32,int64,int8
Neg 13 13 0 1000 T=float,float16,int16,int32,int64,int8
NonZero 9 9 16 1000 T=bool,float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 9 9 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 13 13 16 1000 T=bool,float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 13 13 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Not 1 1 0 1000 T=bool
OneHot 9 9 20 1000 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
OneHot 9 9 0 15 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 9 9 18 19 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 9 9 16 17 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=int8,uint8
OneHot 11 11 20 1000 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
OneHot 11 11 0 15 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 11 11 18 19 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 11 11 16 17 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=int8,uint8
Or 7 7 0 1000 T=bool
PRelu 7 7 0 1000 T=float,float16
PRelu 9 9 0 1000 T=float,float16,int16,int32,int8
PRelu 16 16 0 1000 T=float,float16,int16,int32,int8
Pad 2 2 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 18 18 16 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 19 19 19 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 21 21 21 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ParametricSoftplus 1 1 0 1000 T=float,float16
Pow 7 7 0 1000 T=float,float16
Pow 12 12 16 17 T=float,float16,int32
Pow 12 12 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 12 12 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 12 12 20 1000 T=float,float16,int32 T1=float,float16,int16,int32,int8,uint16,uint32,uint8
Pow 13 13 16 17 T=float,float16,int32
Pow 13 13 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 13 13 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 13 13 20 1000 T=float,float16,int32 T1=float,float16,int16,int32,int8,uint16,uint32,uint8
Pow 15 15 16 17 T=float,float16,int32
Pow 15 15 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 15 15 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 15 15 20 1000 T=float,float16,int32 T1=float,float16,int16,int32,int8,uint16,uint32,uint8
QLinearConv 10 10 19 19 T1=int8,uint8 T2=int8,uint8 T3=bool,double,float16,int16,uint16 T4=int64,int8,uint16
QLinearConv 10 10 16 16 T1=int8,uint8 T2=int8,uint8 T3=double,float16,int32,uint16,uint32,uint64 T4=bool,double,int16,int64,string,uint16,uint32,uint8
QLinearConv 10 10 18 18 T1=int8,uint8 T2=int8,uint8 T3=float T4=float
QLinearConv 10 10 17 17 T1=int8,uint8 T2=int8,uint8 T3=float T4=float,int8,uint8
QLinearConv 10 10 0 15 T1=int8,uint8 T2=int8,uint8 T3=float T4=int64,int8,uint32
QLinearConv 10 10 20 1000 T1=int8,uint8 T2=int8,uint8 T3=int8,uint8 T4=int32
QLinearMatMul 10 10 0 1000 T1=int8,uint8 T2=int8,uint8 T3=int8,uint8
QLinearMatMul 21 21 21 1000 T1=int8,uint8 T2=int8,uint8 T3=int8,uint8
QuantizeLinear 10 10 16 17 T1=float,int32
QuantizeLinear 10 10 18 19 T1=float,int32 T2=float,float16,int32
QuantizeLinear 10 10 0 15 T1=float,int32 T2=int32,int8,uint8
QuantizeLinear 10 10 20 1000 T1=float,int32 T2=int8,uint8
QuantizeLinear 13 13 16 17 T1=float,int32
QuantizeLinear 13 13 18 19 T1=float,int32 T2=float,float16,int32
QuantizeLinear 13 13 0 15 T1=float,int32 T2=int32,int8,uint8
QuantizeLinear 13 13 20 1000 T1=float,int32 T2=int8,uint8
QuantizeLinear 19 19 18 19 T1=float,float16,int32 T2=int32,int8,uint8
QuantizeLinear 19 19 20 1000 T1=float,float16,int32 T2=int8,uint8
QuantizeLinear 21 21 20 1000 T1=float,float16 T2=int4,int8,uint4,uint8
RNN 7 7 0 1000 T=float,float16
RNN 14 14 0 1000 T=float,float16
Range 11 11 0 1000 T=float,int16,int32,int64
Reciprocal 6 6 0 1000 T=float,float16
Reciprocal 13 13 0 1000 T=float,float16
ReduceL1 1 1 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceL1 11 11 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceL1 13 13 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceL1 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceL2 1 1 0 1000 T=float,float16
ReduceL2 11 11 0 1000 T=float,float16
ReduceL2 13 13 0 1000 T=float,float16
ReduceL2 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceLogSum 1 1 0 1000 T=float,float16
ReduceLogSum 11 11 0 1000 T=float,float16
ReduceLogSum 13 13 0 1000 T=float,float16
ReduceLogSum 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceLogSumExp 1 1 0 1000 T=float,float16
ReduceLogSumExp 11 11 0 1000 T=float,float16
ReduceLogSumExp 13 13 0 1000 T=float,float16
ReduceLogSumExp 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceMax 1 1 0 1000 T=float,float16
ReduceMax 11 11 0 1000 T=float,float16
ReduceMax 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMax 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMax 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceMax 20 20 18 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMean 1 1 0 1000 T=float,float16
ReduceMean 11 11 0 1000 T=float,float16
ReduceMean 13 13 0 1000 T=float,float16
ReduceMean 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceMin 1 1 0 1000 T=float,float16
ReduceMin 11 11 0 1000 T=float,float16
ReduceMin 12 12 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMin 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMin 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceMin 20 20 19 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceProd 1 1 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceProd 11 11 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceProd 13 13 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceProd 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSum 1 1 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSum 11 11 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSum 13 13 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 1 1 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 11 11 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 13 13 0 1000 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 18 18 0 1000 T=float,float16,int32,int64,uint32,uint64
Relu 6 6 0 1000 T=float,float16
Relu 13 13 0 1000 T=float,float16
Relu 14 14 0 1000 T=float,float16,int16,int32,int8
Reshape 5 5 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 14 14 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 19 19 18 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 21 21 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Resize 10 10 0 1000 T=float,float16
Resize 11 11 16 16 T1=float,float16
Resize 11 11 0 15 T1=float,float16 T2=float,float16
Resize 11 11 17 17 T1=float,float16,int8,uint8
Resize 11 11 20 1000 T1=float,float16,int8,uint8 T2=float,float16
Resize 11 11 18 19 T1=float,float16,int8,uint8 T2=float,float16,int8,uint8
Resize 13 13 16 16 T1=float,float16
Resize 13 13 0 15 T1=float,float16 T2=int8,uint8
Resize 13 13 17 17 T1=float,float16,int8,uint8
Resize 13 13 20 1000 T1=float,float16,int8,uint8 T2=float,float16
Resize 13 13 19 19 T1=float,float16,int8,uint8 T2=float,float16,int8,uint8
Resize 13 13 18 18 T1=float,float16,int8,uint8 T2=int8,uint8
Resize 18 18 20 1000 T1=float,float16,int8,uint8 T2=float,float16
Resize 18 18 19 19 T1=float,float16,int8,uint8 T2=int8,uint8
Resize 19 19 20 1000 T1=float,float16,int8,uint8 T2=float,float16
Resize 19 19 19 19 T1=float,float16,int8,uint8 T2=int8,uint8
ReverseSequence 10 10 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 10 10 16 17 T1=float,float16
RoiAlign 10 10 19 19 T1=float,float16
RoiAlign 10 10 18 18 T1=float,float16 T2=float,float16
RoiAlign 10 10 0 15 T1=float,float16 T2=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 10 10 20 1000 T1=float,float16 T2=int32,int64
RoiAlign 16 16 16 17 T1=float,float16
RoiAlign 16 16 19 19 T1=float,float16
RoiAlign 16 16 18 18 T1=float,float16 T2=float,float16
RoiAlign 16 16 0 15 T1=float,float16 T2=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 16 16 20 1000 T1=float,float16 T2=int32,int64
Round 11 11 0 1000 T=float,float16
ScaledTanh 1 1 0 1000 T=float,float16
Scatter 9 9 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Scatter 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Scatter 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 16 16 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterND 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 16 16 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Selu 6 6 0 1000 T=float,float16
Shape 1 1 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Shape 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 1 1 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Shape 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Shape 15 15 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 19 19 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Shape 19 19 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 21 21 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Shrink 9 9 0 1000 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Sigmoid 6 6 0 1000 T=float,float16
Sigmoid 13 13 0 1000 T=float,float16
Sign 9 9 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sign 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SimplifiedLayerNormalization 1 1 18 1000 T=float,float16 U=float,float16 V=float,float16
Sin 7 7 0 1000 T=float,float16
Sinh 9 9 0 1000 T=float,float16
Size 1 1 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Size 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Size 1 1 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=float,float16
Size 1 1 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 13 13 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Size 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Size 13 13 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=float,float16
Size 13 13 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 19 19 20 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Size 19 19 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 19 19 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 21 21 21 1000 T=bool,double,float,float16,int16,int32,int4,int64,int8,string,uint16,uint32,uint4,uint64,uint8 T1=int64
Slice 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 10 10 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 10 10 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 10 10 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 10 10 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Slice 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 11 11 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Slice 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Softmax 1 1 0 1000 T=float,float16
Softmax 11 11 0 1000 T=float,float16
Softmax 13 13 0 1000 T=float,float16
Softplus 1 1 0 1000 T=float,float16
Softsign 1 1 0 1000 T=float,float16
SpaceToDepth 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SpaceToDepth 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 2 2 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 18 18 16 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sqrt 6 6 0 1000 T=float,float16
Sqrt 13 13 0 1000 T=float,float16
Squeeze 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 21 21 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 7 7 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 13 13 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 14 14 0 1000 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sum 6 6 0 1000 T=float,float16
Sum 8 8 0 1000 T=float,float16
Sum 13 13 0 1000 T=float,float16
Tan 7 7 0 1000 T=float,float16
Tanh 6 6 0 1000 T=float,float16
Tanh 13 13 0 1000 T=float,float16
ThresholdedRelu 1 1 0 1000 T=float,float16
ThresholdedRelu 10 10 0 1000 T=float,float16
Tile 6 6 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Tile 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 20 1000 I=int64 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 20 1000 I=int64 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 20 1000 I=int64 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 21 21 21 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Trilu 14 14 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 11 11 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 13 13 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 21 21 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Upsample 7 7 0 1000 T=float,float16
Upsample 9 9 0 1000 T=float,float16
Upsample 10 10 0 1000 T=float,float16
Where 9 9 16 17 B=bool
Where 9 9 20 1000 B=bool T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Where 9 9 19 19 B=bool T=bool,int64
Where 9 9 0 15 B=bool T=int32,int64,uint32,uint64
Where 9 9 18 18 B=bool T=int32,int64,uint32,uint64
Where 16 16 16 17 B=bool
Where 16 16 20 1000 B=bool T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Where 16 16 19 19 B=bool T=bool,int64
Where 16 16 0 15 B=bool T=int32,int64,uint32,uint64
Where 16 16 18 18 B=bool T=int32,int64,uint32,uint64
Xor 7 7 0 1000 T=bool
com.microsoft::Attention 1 1 0 15 M=float,float16 T=float,float16
com.microsoft::Attention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::Attention 1 1 20 1000 M=int32 T=float,float16
com.microsoft::Attention 1 1 16 17 T=float,float16
com.microsoft::BiasAdd 1 1 0 1000 T=float,float16
com.microsoft::BiasGelu 1 1 0 1000 T=float,float16
com.microsoft::BiasSplitGelu 1 1 0 1000 T=float,float16
com.microsoft::ConvTransposeWithDynamicPads 1 1 0 1000 T=float,float16
com.microsoft::DequantizeLinear 1 1 0 15 T1=float T2=float,float16
com.microsoft::DequantizeLinear 1 1 16 17 T1=int32,int8,uint8
com.microsoft::DequantizeLinear 1 1 18 1000 T1=int32,int8,uint8 T2=float,float16
com.microsoft::DynamicQuantizeMatMul 1 1 19 19 T1=float
com.microsoft::DynamicQuantizeMatMul 1 1 18 18 T1=float T2=float
com.microsoft::DynamicQuantizeMatMul 1 1 20 1000 T1=float T2=int8,uint8
com.microsoft::EmbedLayerNormalization 1 1 0 1000 T=float,float16
com.microsoft::FastGelu 1 1 18 1000 T=float,float16
com.microsoft::FusedMatMul 1 1 0 1000 T=float,float16
com.microsoft::FusedMatMulActivation 1 1 0 1000 T=float,float16
com.microsoft::Gelu 1 1 0 1000 T=float,float16
com.microsoft::GroupNorm 1 1 18 1000 M=float,float16 T=float,float16
com.microsoft::GroupNorm 1 1 0 15 M=int8,uint8 T=float,float16
com.microsoft::GroupNorm 1 1 16 17 T=float,float16
com.microsoft::GroupQueryAttention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::GroupQueryAttention 1 1 20 1000 M=int32 T=float,float16
com.microsoft::MatMulIntegerToFloat 1 1 18 19 T1=int8,uint8 T2=float,float16 T3=int8,uint8
com.microsoft::MatMulIntegerToFloat 1 1 20 1000 T1=int8,uint8 T2=int8,uint8 T3=float,float16
com.microsoft::MatMulNBits 1 1 18 19 T1=float,float16 T2=int8,uint8
com.microsoft::MatMulNBits 1 1 20 1000 T1=float,float16 T2=uint8
com.microsoft::MultiHeadAttention 1 1 0 15 M=float,float16 T=float,float16
com.microsoft::MultiHeadAttention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::MultiHeadAttention 1 1 20 1000 M=int32 T=float,float16
com.microsoft::MultiHeadAttention 1 1 16 17 T=float,float16
com.microsoft::NhwcConv 1 1 0 1000 T=float,float16
com.microsoft::QAttention 1 1 18 19 T1=int8,uint8 T2=float,float16 T3=float,float16 T4=float,float16
com.microsoft::QAttention 1 1 20 1000 T1=int8,uint8 T2=int8,uint8 T3=float,float16 T4=int32
com.microsoft::QLinearAdd 1 1 0 1000 T=int8,uint8
com.microsoft::QLinearAveragePool 1 1 17 1000 T=int8,uint8
com.microsoft::QLinearConcat 1 1 17 17 T8=float,int8,uint8 TF=float TV=bool,double,int32,string,uint16,uint64
com.microsoft::QLinearConcat 1 1 19 19 T8=float,int8,uint8 TF=float TV=float16,int16,int64,int8,string,uint16
com.microsoft::QLinearConcat 1 1 18 18 T8=float,int8,uint8 TF=float TV=int64,string,uint64
com.microsoft::QLinearConcat 1 1 20 1000 T8=int8,uint8 TF=float TV=float,int8,uint8
com.microsoft::QLinearGlobalAveragePool 1 1 17 1000 T=int8,uint8
com.microsoft::QLinearSigmoid 1 1 0 1000 T=int8,uint8
com.microsoft::QuantizeLinear 1 1 0 15 T1=float T2=float,float16
com.microsoft::QuantizeLinear 1 1 16 17 T1=float,float16,int32
com.microsoft::QuantizeLinear 1 1 18 19 T1=float,float16,int32 T2=int32,int8,uint8
com.microsoft::QuantizeLinear 1 1 20 1000 T1=float,float16,int32 T2=int8,uint8
com.microsoft::QuickGelu 1 1 0 1000 T=float,float16
com.microsoft::RotaryEmbedding 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::RotaryEmbedding 1 1 20 1000 M=int64 T=float,float16
com.microsoft::RotaryEmbedding 1 1 16 17 T=float,float16
com.microsoft::SkipLayerNormalization 1 1 0 1000 T=float,float16
com.microsoft::SkipSimplifiedLayerNormalization 1 1 18 1000 T=float,float16
)"
