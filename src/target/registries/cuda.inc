// Written by scripts/kernel_tables from releases 1.16, 1.17, 1.18, 1.19, 1.20, 1.21, 1.22, 1.23, 1.24, 1.25, 1.26, 1.27, 1.28, 1.29, 1.30, 1.31, 1.32.
R"(
Abs 6 12 0 1000 T=double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Abs 13 13 22 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Abs 13 13 0 21 T=double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 7 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Add 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Add 14 14 21 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 14 14 0 20 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Affine 1 1 0 1000 T=double,float,float16
And 7 7 0 1000 T=bool T1=bool
ArgMax 1 10 0 16 T=double,float,float16
ArgMax 1 11 17 1000 T=double,float,float16
ArgMax 11 11 0 16 T=double,float,float16
ArgMax 12 12 21 1000 T=double,float,float16
ArgMax 13 13 32 1000 T=bfloat16,double,float,float16
ArgMax 13 13 21 31 T=double,float,float16
ArgMin 1 10 0 16 T=double,float,float16
ArgMin 1 11 17 1000 T=double,float,float16
ArgMin 11 11 0 16 T=double,float,float16
ArgMin 12 12 21 1000 T=double,float,float16
ArgMin 13 13 32 1000 T=bfloat16,double,float,float16
ArgMin 13 13 21 31 T=double,float,float16
Attention 23 23 25 1000 T1=bfloat16,float,float16 T2=bfloat16,float,float16 U=bfloat16,bool,float,float16
Attention 24 24 25 1000 T1=bfloat16,float,float16 T2=bfloat16,float,float16 U=bfloat16,bool,float,float16
AveragePool 7 9 0 1000 T=double,float,float16
AveragePool 10 10 0 1000 T=double,float,float16
AveragePool 11 11 0 23 T=double,float,float16
AveragePool 11 18 24 1000 T=double,float,float16
AveragePool 19 21 24 1000 T=double,float,float16
AveragePool 22 22 24 1000 T=bfloat16,double,float,float16
BatchNormalization 7 8 0 1000 T=double,float,float16
BatchNormalization 9 13 0 1000 T=double,float,float16
BatchNormalization 14 14 0 1000 T=double,float,float16 U=double,float,float16
BatchNormalization 15 15 0 1000 T=double,float,float16 T1=double,float,float16 T2=double,float,float16
BitShift 11 27 32 1000 T=uint16,uint32,uint64,uint8
BitShift 28 28 32 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseAnd 18 18 32 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseNot 18 18 32 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseOr 18 18 32 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseXor 18 18 32 1000 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 8 24 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 8 0 23 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 12 24 1000 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 12 0 23 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 18 24 1000 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 18 0 23 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 19 19 0 23 T1=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 19 20 24 1000 T1=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 21 22 24 1000 T1=bfloat16,bool,double,float,float16,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 23 23 24 26 T1=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 23 24 27 1000 T1=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 25 25 27 31 T1=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 25 27 32 1000 T1=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 28 28 32 1000 T1=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bfloat16,bool,double,float,float16,float4e2m1,float8e4m3fn,float8e5m2,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Ceil 6 12 0 1000 T=double,float,float16
Ceil 13 13 0 1000 T=double,float,float16
Clip 6 10 0 1000 T=float
Clip 11 11 0 1000 T=float
Clip 12 12 0 1000 T=double,float,float16,int64,int8,uint64,uint8
Clip 13 13 0 1000 T=double,float,float16,int64,int8,uint64,uint8
Compress 9 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Compress 11 11 0 31 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Compress 11 27 32 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Compress 28 28 32 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=bool
Concat 4 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConcatFromSequence 11 11 0 1000
ConstantOfShape 9 9 0 24 T1=int64 T2=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 9 20 25 1000 T1=int64 T2=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 21 22 25 1000 T1=int64 T2=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 23 24 25 1000 T1=int64 T2=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConstantOfShape 25 25 25 1000 T1=int64 T2=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Conv 1 10 0 1000 T=double,float,float16
Conv 11 11 0 23 T=double,float,float16
Conv 11 21 24 1000 T=double,float,float16
Conv 22 22 24 1000 T=bfloat16,double,float,float16
ConvTranspose 1 10 0 1000 T=double,float,float16
ConvTranspose 11 11 0 26 T=double,float,float16
ConvTranspose 11 21 27 1000 T=double,float,float16
ConvTranspose 22 22 27 1000 T=double,float,float16
Cos 7 7 0 26 T=double,float,float16
Cos 7 21 27 1000 T=double,float,float16
Cos 22 22 27 1000 T=bfloat16,double,float,float16
Crop 1 1 0 1000 T=double,float,float16
CumSum 11 13 0 1000 T=double,float,int32,int64,uint32,uint64 T2=int32,int64
CumSum 14 14 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T2=int32,int64
DeformConv 19 21 25 1000 T=double,float,float16
DeformConv 22 22 25 1000 T=bfloat16,double,float,float16
DepthToSpace 1 10 0 1000 T=double,float,float16
DepthToSpace 11 12 0 1000 T=double,float,float16
DepthToSpace 13 13 0 31 T=double,float,float16
DepthToSpace 13 27 32 1000 T=double,float,float16
DepthToSpace 28 28 32 1000 T=double,float,float16
DequantizeLinear 10 12 0 1000 T=int8,uint8
DequantizeLinear 13 18 0 1000 T=int8,uint8
DequantizeLinear 19 19 0 19 T1=float8e4m3fn,float8e5m2,int8,uint8 T2=float,float16
DequantizeLinear 19 20 20 1000 T1=float8e4m3fn,float8e5m2,int8,uint8 T2=float,float16
DequantizeLinear 21 21 20 25 T1=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8 T2=float,float16
DequantizeLinear 21 22 26 1000 T1=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8 T2=float,float16
DequantizeLinear 23 24 26 1000 T1=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8 T2=float,float16 T3=float,float16
DequantizeLinear 25 25 26 1000 T1=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8 T2=float,float16 T3=float,float16
Div 7 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Div 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Div 14 14 21 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 14 14 0 20 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Dropout 7 9 0 1000 T=double,float,float16
Dropout 10 11 0 1000 T=double,float,float16 T1=bool
Dropout 12 12 0 1000 T=double,float,float16 T1=double,float,float16 T2=bool
Dropout 13 13 0 1000 T=bfloat16,double,float,float16 T1=bfloat16,double,float,float16 T2=bool
DynamicSlice 1 1 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Einsum 12 12 0 31 T=double,float,float16
Einsum 12 27 32 1000 T=double,float,float16
Einsum 28 28 32 1000 T=double,float,float16
Elu 6 6 0 1000 T=double,float,float16
Equal 7 10 0 1000 T=bool,int32,int64
Equal 11 12 0 1000 T=bool,double,float,float16,int32,int64,uint32,uint64
Equal 13 13 0 26 T=bool,double,float,float16,int32,int64,uint32,uint64 T1=bool
Equal 13 18 27 1000 T=bool,double,float,float16,int32,int64,uint32,uint64 T1=bool
Equal 19 19 27 1000 T=bool,double,float,float16,int32,int64,uint32,uint64 T1=bool
Erf 9 12 0 1000 T=double,float,float16
Erf 13 13 18 1000 T=bfloat16,double,float,float16
Erf 13 13 0 17 T=double,float,float16
Exp 6 12 0 1000 T=double,float,float16
Exp 13 13 18 1000 T=bfloat16,double,float,float16
Exp 13 13 0 17 T=double,float,float16
Expand 8 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Expand 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
EyeLike 9 9 0 1000 T1=double,float,int32,int64,uint64 T2=double,float,int32,int64,uint64
Flatten 1 8 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 9 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 13 13 0 24 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 13 20 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 21 22 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 23 24 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 25 25 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Floor 6 12 0 1000 T=double,float,float16
Floor 13 13 0 1000 T=double,float,float16
GRU 7 13 0 1000 T=double,float,float16 T1=int32
GRU 14 14 0 24 T=double,float,float16 T1=int32
GRU 14 21 25 1000 T=double,float,float16 T1=int32
GRU 22 22 25 1000 T=double,float,float16 T1=int32
Gather 1 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Gather 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Gather 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherElements 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherElements 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
GatherND 11 11 0 1000 T=bool,double,float,float16,int64 indices=int64
GatherND 12 12 0 1000 T=bool,double,float,float16,int64 indices=int64
GatherND 13 13 0 1000 T=bfloat16,bool,double,float,float16,int64 indices=int64
Gelu 20 20 24 1000 T=bfloat16,double,float,float16
Gelu 20 20 18 23 T=double,float,float16
Gemm 7 8 0 1000 T=double,float,float16
Gemm 9 10 0 1000 T=double,float,float16
Gemm 11 12 0 1000 T=double,float,float16
Gemm 13 13 0 1000 T=bfloat16,double,float,float16
GlobalAveragePool 1 1 0 24 T=double,float,float16
GlobalAveragePool 1 21 25 1000 T=double,float,float16
GlobalAveragePool 22 22 25 1000 T=double,float,float16
GlobalMaxPool 1 1 0 24 T=double,float,float16
GlobalMaxPool 1 21 25 1000 T=double,float,float16
GlobalMaxPool 22 22 25 1000 T=double,float,float16
Greater 7 8 0 1000 T=double,float,float16
Greater 9 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Greater 13 13 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
GreaterOrEqual 12 15 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
GreaterOrEqual 16 16 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
GridSample 16 16 18 24 T1=float T2=float
GridSample 16 19 25 1000 T1=float T2=float
GridSample 20 21 25 1000 T1=float T2=float
GridSample 22 22 25 1000 T1=float T2=float
HardSigmoid 6 6 0 23 T=double,float,float16
HardSigmoid 6 21 24 1000 T=double,float,float16
HardSigmoid 22 22 24 1000 T=bfloat16,double,float,float16
HardSwish 14 21 24 1000 T=double,float,float16
HardSwish 22 22 24 1000 T=bfloat16,double,float,float16
Identity 1 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 14 18 0 1000 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 19 19 0 24 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 19 20 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 21 22 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 23 24 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 25 25 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
If 1 10 0 1000 B=bool V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
If 11 12 0 1000 B=bool V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
If 13 18 0 1000 B=bool V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
If 19 19 0 24 B=bool V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
If 19 20 25 1000 B=bool V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
If 21 22 25 1000 B=bool V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
If 23 24 25 1000 B=bool V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
If 25 25 25 1000 B=bool V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
ImageScaler 1 1 0 1000 T=double,float,float16
InstanceNormalization 6 6 0 1000 T=double,float,float16
IsInf 10 19 18 1000 T1=double,float T2=bool
IsInf 20 20 18 1000 T1=bfloat16,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz T2=bool
IsNaN 9 12 18 1000 T1=double,float,float16 T2=bool
IsNaN 13 19 18 1000 T1=bfloat16,double,float,float16 T2=bool
IsNaN 20 20 18 1000 T1=bfloat16,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz T2=bool
LRN 1 12 0 1000 T=double,float,float16
LRN 13 13 0 1000 T=double,float,float16
LSTM 7 13 0 1000 T=double,float,float16 T1=int32
LSTM 14 14 0 26 T=double,float,float16 T1=int32
LSTM 14 21 27 1000 T=double,float,float16 T1=int32
LSTM 22 22 27 1000 T=double,float,float16 T1=int32
LayerNormalization 1 16 0 1000 T=bfloat16,double,float,float16 U=double,float V=bfloat16,double,float,float16
LayerNormalization 17 17 0 1000 T=bfloat16,double,float,float16 U=float
LeakyRelu 6 15 0 1000 T=double,float,float16
LeakyRelu 16 16 0 1000 T=double,float,float16
Less 7 8 0 1000 T=double,float,float16
Less 9 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Less 13 13 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
LessOrEqual 12 15 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
LessOrEqual 16 16 0 1000 T=double,float,float16,int32,int64,uint32,uint64 T1=bool
Log 6 12 0 1000 T=double,float,float16
Log 13 13 0 1000 T=double,float,float16
LogSoftmax 1 10 0 1000 T=double,float,float16
LogSoftmax 11 12 0 1000 T=double,float,float16
LogSoftmax 13 13 0 1000 T=double,float,float16
Loop 1 10 0 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Loop 11 12 0 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Loop 13 18 0 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Loop 19 19 0 24 B=bool I=int64 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Loop 19 20 25 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Loop 21 22 25 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Loop 23 24 25 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Loop 25 25 25 1000 B=bool I=int64 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
LpNormalization 1 21 27 1000 T=float,float16
LpNormalization 22 22 30 1000 T=bfloat16,float,float16
LpNormalization 22 22 27 29 T=float,float16
MatMul 1 8 0 1000 T=double,float,float16
MatMul 9 12 0 1000 T=double,float,float16
MatMul 13 13 0 1000 T=bfloat16,double,float,float16
MatMulInteger 10 10 0 1000 T1=int8 T2=int8 T3=int32
Max 6 11 0 1000 T=bfloat16,double,float,float16
Max 12 12 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Max 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
MaxPool 1 7 0 1000 T=double,float,float16
MaxPool 8 9 0 1000 I=int64 T=double,float,float16
MaxPool 10 10 0 1000 I=int64 T=double,float,float16
MaxPool 11 11 0 1000 I=int64 T=double,float,float16
MaxPool 12 12 0 1000 I=int64 T=double,float,float16,int8,uint8
MemcpyFromHost 1 1 0 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MemcpyToHost 1 1 0 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Min 6 11 0 1000 T=bfloat16,double,float,float16
Min 12 12 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Min 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Mod 10 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Mod 13 13 0 31 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Mod 13 27 32 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Mod 28 28 32 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Mul 7 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Mul 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Mul 14 14 21 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mul 14 14 0 20 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Neg 6 12 0 1000 T=double,float,float16,int16,int32,int64,int8
Neg 13 13 17 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8
Neg 13 13 0 16 T=double,float,float16,int16,int32,int64,int8
NonMaxSuppression 10 10 0 1000
NonMaxSuppression 11 11 0 1000
NonZero 9 12 0 1000 T=bool,float,float16,int32,int64,uint8
NonZero 13 13 0 1000 T=bool,float,float16,int32,int64,uint8
Not 1 1 0 1000 T=bool
OneHot 11 11 0 31 T1=int32,int64 T2=int32,int64 T3=float,float16,int64
OneHot 11 27 32 1000 T1=int32,int64 T2=int32,int64 T3=float,float16,int64
OneHot 28 28 32 1000 T1=int32,int64 T2=int32,int64 T3=bfloat16,float,float16,int64
Or 7 7 0 1000 T=bool T1=bool
PRelu 7 8 0 1000 T=double,float,float16
PRelu 9 15 0 1000 T=double,float,float16
PRelu 16 16 0 1000 T=double,float,float16
Pad 2 10 32 1000 T=bfloat16,double,float,float16
Pad 2 10 0 31 T=double,float,float16
Pad 11 12 32 1000 T=bfloat16,double,float,float16
Pad 11 12 0 31 T=double,float,float16
Pad 13 13 0 17 T=bool,double,float,float16
Pad 13 17 32 1000 T=bfloat16,bool,double,float,float16
Pad 13 17 18 31 T=bool,double,float,float16
Pad 18 18 32 1000 T=bfloat16,bool,double,float,float16
Pad 18 18 18 31 T=bool,double,float,float16
Pad 19 20 32 1000 T=bfloat16,bool,double,float,float16
Pad 19 20 25 31 T=bool,double,float,float16
Pad 21 22 32 1000 T=bfloat16,bool,double,float,float16
Pad 21 22 25 31 T=bool,double,float,float16
Pad 23 23 32 1000 T=bfloat16,bool,double,float,float16
Pad 23 23 25 31 T=bool,double,float,float16
Pad 24 24 32 1000 T=bfloat16,bool,double,float,float16
Pad 24 24 25 31 T=bool,double,float,float16
Pad 25 25 32 1000 T=bfloat16,bool,double,float,float16
Pad 25 25 25 31 T=bool,double,float,float16
ParametricSoftplus 1 1 0 1000 T=double,float,float16
Pow 7 11 0 1000 T=double,float,float16
Pow 12 12 0 1000 T=double,float,float16,int32,int64 T1=double,float,float16,int32,int64
Pow 13 14 24 1000 T=bfloat16,double,float,float16,int32,int64 T1=double,float,float16,int32,int64
Pow 13 14 0 23 T=double,float,float16,int32,int64 T1=double,float,float16,int32,int64
Pow 15 15 24 1000 T=bfloat16,double,float,float16,int32,int64 T1=bfloat16,double,float,float16,int32,int64
Pow 15 15 0 23 T=double,float,float16,int32,int64 T1=double,float,float16,int32,int64
QuantizeLinear 10 12 0 1000 T1=float T2=int8,uint8
QuantizeLinear 13 18 0 1000 T1=float T2=int8,uint8
QuantizeLinear 19 19 0 19 T1=float,float16 T2=float8e4m3fn,float8e5m2,int8,uint8
QuantizeLinear 19 20 20 1000 T1=float,float16 T2=float8e4m3fn,float8e5m2,int8,uint8
QuantizeLinear 21 21 20 25 T1=float,float16 T2=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8
QuantizeLinear 21 22 26 1000 T1=float,float16 T2=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8
QuantizeLinear 23 24 26 1000 T1=float,float16 T2=float,float16 T3=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8
QuantizeLinear 25 25 26 1000 T1=float,float16 T2=float,float16 T3=float8e4m3fn,float8e5m2,int4,int8,uint4,uint8
RMSNormalization 23 23 23 1000 T=bfloat16,double,float,float16 V=bfloat16,double,float,float16
RNN 7 13 0 1000 T=double,float,float16 T1=int32
RNN 14 14 0 26 T=double,float,float16 T1=int32
RNN 14 21 27 1000 T=double,float,float16 T1=int32
RNN 22 22 27 1000 T=double,float,float16 T1=int32
RandomNormal 1 1 0 26 T=double,float,float16
RandomNormal 1 21 27 1000 T=double,float,float16
RandomNormal 22 22 27 1000 T=bfloat16,double,float,float16
RandomNormalLike 1 1 0 26 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=double,float,float16
RandomNormalLike 1 21 27 1000 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=double,float,float16
RandomNormalLike 22 22 27 1000 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=bfloat16,double,float,float16
RandomUniform 1 1 0 26 T=double,float,float16
RandomUniform 1 21 27 1000 T=double,float,float16
RandomUniform 22 22 27 1000 T=bfloat16,double,float,float16
RandomUniformLike 1 1 0 26 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=double,float,float16
RandomUniformLike 1 21 27 1000 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=double,float,float16
RandomUniformLike 22 22 27 1000 T1=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T2=bfloat16,double,float,float16
Range 11 11 0 27 T=double,float,int16,int32,int64
Range 11 26 28 1000 T=double,float,int16,int32,int64
Range 27 27 28 1000 T=double,float,int16,int32,int64
Reciprocal 6 12 0 1000 T=double,float,float16
Reciprocal 13 13 0 1000 T=double,float,float16
ReduceL1 1 10 0 16 T=double,float,float16,int32
ReduceL1 1 17 17 1000 T=double,float,float16,int32
ReduceL1 11 12 0 16 T=double,float,float16,int32
ReduceL1 13 13 0 16 T=double,float,float16,int32
ReduceL1 18 18 17 1000 T=double,float,float16,int32
ReduceL2 1 10 0 16 T=double,float,float16,int32
ReduceL2 1 17 17 1000 T=double,float,float16,int32
ReduceL2 11 12 0 16 T=double,float,float16,int32
ReduceL2 13 13 0 16 T=double,float,float16,int32
ReduceL2 18 18 17 1000 T=double,float,float16,int32
ReduceLogSum 1 10 0 16 T=double,float,float16
ReduceLogSum 1 17 17 1000 T=double,float,float16
ReduceLogSum 11 12 0 16 T=double,float,float16
ReduceLogSum 13 13 0 16 T=double,float,float16
ReduceLogSum 18 18 17 1000 T=double,float,float16
ReduceLogSumExp 1 10 0 16 T=double,float,float16
ReduceLogSumExp 1 17 17 1000 T=double,float,float16
ReduceLogSumExp 11 12 0 16 T=double,float,float16
ReduceLogSumExp 13 13 0 16 T=double,float,float16
ReduceLogSumExp 18 18 17 1000 T=double,float,float16
ReduceMax 1 10 0 16 T=double,float,float16,int32,int64
ReduceMax 1 17 17 26 T=double,float,float16,int32,int64
ReduceMax 1 17 27 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceMax 11 11 0 16 T=double,float,float16,int32,int64
ReduceMax 12 12 0 16 T=double,float,float16,int32,int64,int8,uint8
ReduceMax 13 13 0 16 T=double,float,float16,int32,int64,int8,uint8
ReduceMax 18 18 17 26 T=double,float,float16,int32,int64
ReduceMax 18 19 27 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceMax 20 20 27 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceMean 1 10 0 16 T=double,float,float16,int32
ReduceMean 1 17 30 1000 T=bfloat16,double,float,float16,int32
ReduceMean 1 17 17 29 T=double,float,float16,int32
ReduceMean 11 12 0 16 T=double,float,float16,int32
ReduceMean 13 13 0 16 T=double,float,float16,int32
ReduceMean 18 18 30 1000 T=bfloat16,double,float,float16,int32
ReduceMean 18 18 17 29 T=double,float,float16,int32
ReduceMin 1 10 0 16 T=double,float,float16,int32
ReduceMin 1 17 17 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 11 11 0 16 T=double,float,float16,int32
ReduceMin 12 12 0 16 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 13 13 0 16 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 14 14 0 16 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 18 18 17 26 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 18 19 27 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceMin 20 20 27 1000 T=double,float,float16,int32,int64,int8,uint8
ReduceProd 1 10 0 16 T=double,float,float16,int32
ReduceProd 1 17 17 1000 T=double,float,float16,int32
ReduceProd 11 12 0 16 T=double,float,float16,int32
ReduceProd 13 13 0 16 T=double,float,float16,int32
ReduceProd 18 18 17 1000 T=double,float,float16,int32
ReduceSum 1 10 0 16 T=double,float,float16,int32,int64
ReduceSum 1 12 17 1000 T=double,float,float16,int32,int64
ReduceSum 11 12 0 16 T=double,float,float16,int32,int64
ReduceSum 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64
ReduceSumSquare 1 10 0 16 T=double,float,float16
ReduceSumSquare 1 17 17 1000 T=double,float,float16
ReduceSumSquare 11 12 0 16 T=double,float,float16
ReduceSumSquare 13 13 0 16 T=double,float,float16
ReduceSumSquare 18 18 17 1000 T=double,float,float16
Relu 6 12 0 1000 T=double,float,float16
Relu 13 13 0 1000 T=bfloat16,double,float,float16
Relu 14 14 0 1000 T=bfloat16,double,float,float16
Reshape 1 4 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 5 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 14 18 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 19 19 0 23 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 19 20 24 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 21 22 24 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 23 23 24 26 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 23 24 27 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Reshape 25 25 27 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 shape=int64
Resize 10 10 0 1000 T=double,float,float16,int32,uint8
Resize 11 12 0 1000 T1=double,float,float16,int32,uint8
Resize 13 13 0 17 T1=double,float,float16,int32,uint8
Resize 13 17 18 1000 T1=double,float,float16,int32,uint8
Resize 18 18 18 1000 T1=double,float,float16,int32,uint8
Resize 19 19 25 1000 T1=double,float,float16,int32,uint8
ReverseSequence 10 10 0 31 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReverseSequence 10 27 32 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReverseSequence 28 28 32 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 10 10 0 24 T1=double,float T2=int64
RoiAlign 10 15 25 1000 T1=double,float T2=int64
RoiAlign 16 21 25 1000 T1=double,float,float16 T2=int64
RoiAlign 22 22 25 1000 T1=bfloat16,double,float,float16 T2=int64
RotaryEmbedding 23 23 23 1000 M=int64 T=bfloat16,float,float16
Round 11 11 0 26 T=double,float,float16
Round 11 21 27 1000 T=double,float,float16
Round 22 22 27 1000 T=double,float,float16
ScaledTanh 1 1 0 1000 T=double,float,float16
Scan 8 8 0 1000 I=int64 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Scan 9 10 0 1000 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 11 15 0 1000 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 16 18 0 1000 V=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 19 19 0 24 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 19 20 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 21 22 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 23 24 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scan 25 25 25 1000 V=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 13 13 0 17 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 13 15 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 16 17 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterElements 18 18 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
ScatterND 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 13 13 0 17 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 13 15 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 16 17 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 18 18 18 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Selu 6 6 0 1000 T=double,float,float16
SequenceAt 11 11 0 1000 I=int32,int64 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SequenceConstruct 11 11 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SequenceEmpty 11 11 0 1000
SequenceErase 11 11 0 1000 I=int32,int64
SequenceInsert 11 11 0 1000 I=int32,int64
SequenceLength 11 11 0 1000 I=int64
Shape 1 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 13 14 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 15 18 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 19 19 0 23 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 19 20 24 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 21 22 24 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 23 23 24 24 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 23 24 25 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shape 25 25 25 1000 T=bfloat16,bool,double,float,float16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=int64
Shrink 9 9 0 1000 T=double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sigmoid 6 12 0 1000 T=double,float,float16
Sigmoid 13 13 0 1000 T=bfloat16,double,float,float16
Sign 13 13 22 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sign 13 13 0 21 T=double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SimplifiedLayerNormalization 1 1 18 1000 T=bfloat16,double,float,float16 U=double,float V=bfloat16,double,float,float16
SimplifiedLayerNormalization 1 1 0 17 T=double,float,float16 U=double,float V=double,float,float16
Sin 7 7 0 26 T=double,float,float16
Sin 7 21 27 1000 T=double,float,float16
Sin 22 22 27 1000 T=bfloat16,double,float,float16
Size 1 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Size 13 13 0 24 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Size 13 20 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Size 21 22 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Size 23 24 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Size 25 25 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int64
Slice 1 9 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 10 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Slice 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Slice 13 13 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=int32,int64
Softmax 1 10 0 1000 T=double,float,float16
Softmax 11 12 0 1000 T=double,float,float16
Softmax 13 13 0 1000 T=bfloat16,double,float,float16
Softplus 1 1 0 27 T=double,float,float16
Softplus 1 21 28 1000 T=double,float,float16
Softplus 22 22 28 1000 T=bfloat16,double,float,float16
Softsign 1 1 0 27 T=double,float,float16
Softsign 1 21 28 1000 T=double,float,float16
Softsign 22 22 28 1000 T=bfloat16,double,float,float16
SpaceToDepth 1 12 0 1000 T=double,float,float16
SpaceToDepth 13 13 0 31 T=double,float,float16
SpaceToDepth 13 27 32 1000 T=double,float,float16
SpaceToDepth 28 28 32 1000 T=double,float,float16
Split 2 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 13 17 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 18 18 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sqrt 6 12 0 1000 T=double,float,float16
Sqrt 13 13 18 1000 T=bfloat16,double,float,float16
Sqrt 13 13 0 17 T=double,float,float16
Squeeze 1 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 13 13 0 23 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 13 20 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 21 22 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 23 23 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 24 24 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 25 25 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 7 12 0 1000 T=double,float,float16,int32,int64,uint32,uint64
Sub 13 13 0 1000 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Sub 14 14 21 1000 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 14 14 0 20 T=bfloat16,double,float,float16,int32,int64,uint32,uint64
Sum 6 7 0 1000 T=bfloat16,double,float,float16
Sum 8 12 0 1000 T=bfloat16,double,float,float16
Sum 13 13 0 1000 T=bfloat16,double,float,float16
Tanh 6 12 0 1000 T=double,float,float16
Tanh 13 13 0 1000 T=bfloat16,double,float,float16
TensorScatter 24 24 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ThresholdedRelu 1 1 0 1000 T=double,float,float16
ThresholdedRelu 10 10 0 1000 T=double,float,float16
Tile 6 12 0 1000 T=double,float,float16,int32,int64 T1=int64
Tile 13 13 19 1000 T=bfloat16,double,float,float16,int32,int64 T1=int64
Tile 13 13 0 18 T=double,float,float16,int32,int64 T1=int64
TopK 1 9 0 1000 T=double,float,float16,int32,int64
TopK 10 10 0 1000 I=int64 T=double,float,float16,int32,int64
TopK 11 11 0 24 I=int64 T=double,float,float16,int32,int64
TopK 11 23 26 1000 I=int64 T=double,float,float16,int16,int32,int64,int8,uint8
TopK 11 23 25 25 I=int64 T=double,float,float16,int32,int64
TopK 24 24 26 1000 I=int64 T=bfloat16,double,float,float16,int16,int32,int64,int8,uint8
TopK 24 24 25 25 I=int64 T=bfloat16,double,float,float16,int32,int64
Transpose 1 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 13 13 0 23 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 13 20 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 21 22 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 23 23 24 25 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 23 24 26 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 25 25 26 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Trilu 14 14 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 1 10 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 11 12 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 13 13 0 23 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 13 20 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 21 22 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 23 23 24 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 24 24 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 25 25 25 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Upsample 7 8 0 1000 T=double,float,float16,int32,uint8
Upsample 9 9 0 1000 T=double,float,float16,int32,uint8
Where 9 15 0 1000 B=bool T=double,float,float16,int32,int64,uint8
Where 16 16 17 1000 B=bool T=bfloat16,double,float,float16,int32,int64,uint8
Where 16 16 0 16 B=bool T=double,float,float16,int32,int64,uint8
Xor 7 7 0 1000 T=bool T1=bool
com.microsoft::Attention 1 1 24 1000 T=bfloat16,float,float16
com.microsoft::Attention 1 1 0 23 T=float,float16
com.microsoft::BeamSearch 1 1 0 1000 T=float,float16
com.microsoft::BiasAdd 1 1 0 1000 T=float,float16
com.microsoft::BiasDropout 1 1 0 1000 T=bfloat16,double,float,float16 T1=bfloat16,double,float,float16 T2=bool
com.microsoft::BiasGelu 1 1 0 1000 T=bfloat16,double,float,float16
com.microsoft::BiasSoftmax 1 1 0 1000 T=double,float,float16
com.microsoft::BiasSplitGelu 1 1 0 1000 T=float,float16
com.microsoft::BitmaskBiasDropout 1 1 0 1000 T=bfloat16,double,float,float16 T1=bfloat16,double,float,float16 T2=bool T3=uint32
com.microsoft::BitmaskDropout 1 1 0 1000 T=bfloat16,double,float,float16 T1=bfloat16,double,float,float16 T2=bool T3=uint32
com.microsoft::BranchwiseRMSNorm 1 1 31 1000 M=bfloat16,float,float16 T=bfloat16,float,float16
com.microsoft::CausalConvWithState 1 1 30 1000 T=bfloat16,float,float16
com.microsoft::CausalConvWithState 1 1 25 29 T=float,float16
com.microsoft::ComplexMul 1 1 0 1000 T=float,float16
com.microsoft::ComplexMulConj 1 1 0 1000 T=float,float16
com.microsoft::ConvTransposeWithDynamicPads 1 1 0 1000 T=float
com.microsoft::DecoderAttention 1 1 0 1000 T=float,float16
com.microsoft::DecoderMaskedMultiHeadAttention 1 1 22 1000 QK=float,float16 T=float,float16
com.microsoft::DecoderMaskedMultiHeadAttention 1 1 0 21 T=float,float16
com.microsoft::DecoderMaskedSelfAttention 1 1 0 1000 T=float,float16
com.microsoft::DequantizeLinear 1 1 0 1000 T1=int8,uint8 T2=float16
com.microsoft::DequantizeWithOrder 1 1 0 1000 F=float,float16 Q=int8 S=float
com.microsoft::DynamicSparseAttention 1 1 32 1000 M=int32 S=float T=bfloat16,float,float16 TCache=bfloat16,float,float16,int8 TQuery=bfloat16,float,float16 TValue=bfloat16,float,float16
com.microsoft::DynamicSparseAttention 1 1 31 31 M=int32 T=bfloat16,float,float16
com.microsoft::DynamicTimeWarping 1 1 17 1000 F=float I=int32
com.microsoft::EmbedLayerNormalization 1 1 0 1000 T=float,float16
com.microsoft::EngramGate 1 1 30 1000 T=bfloat16,float,float16
com.microsoft::FastGelu 1 1 21 1000 T=bfloat16,double,float,float16
com.microsoft::FastGelu 1 1 0 20 T=bfloat16,float,float16
com.microsoft::FusedConv 1 1 0 1000 T=float
com.microsoft::FusedMatMul 1 1 0 1000 T=bfloat16,double,float,float16
com.microsoft::GatedAdd 1 1 29 1000 T=bfloat16,float,float16
com.microsoft::GatedDeltaNet 1 1 32 1000 T=bfloat16,float,float16 TG=bfloat16,float,float16 TI=int32 TS=float
com.microsoft::GatedDeltaNet 1 1 30 31 T=bfloat16,float,float16 TI=int32 TS=float
com.microsoft::GatedRMSNorm 1 1 29 1000 T=bfloat16,float,float16
com.microsoft::GatedRelativePositionBias 1 1 0 1000 T=float,float16
com.microsoft::GatherBlockQuantized 1 1 31 1000 T1=float4e2m1,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int4,uint4,uint8 T2=bfloat16,float,float16 Tind=int32,int64
com.microsoft::GatherBlockQuantized 1 1 23 30 T1=int4,uint4,uint8 T2=bfloat16,float,float16 Tind=int32,int64
com.microsoft::GatherPacked 1 1 32 1000 T1=uint8 T2=bfloat16,float,float16 Tind=int32,int64
com.microsoft::Gelu 1 1 21 1000 T=bfloat16,double,float,float16
com.microsoft::Gelu 1 1 0 20 T=double,float,float16
com.microsoft::GemmFloat8 1 1 31 1000 TA=bfloat16,float,float16,float8e4m3fn,float8e5m2 TB=bfloat16,float,float16,float8e4m3fn,float8e5m2 TC=bfloat16,float,float16 TR=bfloat16,float,float16,float8e4m3fn,float8e5m2 TS=float
com.microsoft::GemmFloat8 1 1 17 30 TA=bfloat16,float,float16,float8e4m3fn,float8e5m2 TB=bfloat16,float,float16,float8e4m3fn,float8e5m2 TR=bfloat16,float,float16,float8e4m3fn,float8e5m2 TS=float
com.microsoft::GemmaRotaryEmbedding 1 1 18 1000 T=float16 U=float
com.microsoft::GreedySearch 1 1 0 1000 T=float,float16
com.microsoft::GridSample 1 1 0 1000 T1=float T2=float
com.microsoft::GroupNorm 1 1 0 1000 T=float,float16
com.microsoft::GroupQueryAttention 1 1 17 24 M=int32 T=bfloat16,float16
com.microsoft::GroupQueryAttention 1 1 25 29 M=int32 T=bfloat16,float16 T_CACHE=bfloat16,float16,float8e4m3fn,int8 T_KV_SCALE=float
com.microsoft::GroupQueryAttention 1 1 30 1000 M=int32 T=bfloat16,float16 T_CACHE=bfloat16,float16,float8e4m3fn,int8,uint8 T_KV_SCALE=float
com.microsoft::GroupQueryAttention 1 1 0 16 M=int32 T=float16
com.microsoft::HyperConnectionLowRankMix 1 1 32 1000 T=bfloat16,float,float16
com.microsoft::HyperConnectionPostMix 1 1 31 1000 M=bfloat16,float,float16 T=bfloat16,float,float16
com.microsoft::HyperConnectionPreMix 1 1 31 1000 M=bfloat16,float,float16 T=bfloat16,float,float16
com.microsoft::Inverse 1 1 0 1000 T=double,float,float16
com.microsoft::Irfft 1 1 0 1000 T=double,float,float16
com.microsoft::LinearAttention 1 1 30 1000 T=bfloat16,float,float16
com.microsoft::LinearAttention 1 1 25 29 T=float,float16
com.microsoft::LinearAttentionGate 1 1 29 1000 T=bfloat16,float,float16 TF=float
com.microsoft::LongformerAttention 1 1 0 1000 T=float,float16
com.microsoft::MRotaryEmbedding 1 1 29 1000 M=int64 T=bfloat16,float,float16
com.microsoft::MatMulBlockQuantizedFp4Weight 1 1 29 1000 T=bfloat16,float16 T1=uint8 T2=uint8 T3=float
com.microsoft::MatMulBlockQuantizedFp8Weight 1 1 29 1000 T=bfloat16,float16 T1=float8e4m3fn T2=float
com.microsoft::MatMulBnb4 1 1 17 1000 T1=bfloat16,float,float16 T2=uint8
com.microsoft::MatMulBnb4 1 1 0 16 T1=float,float16 T2=uint8
com.microsoft::MatMulNBits 1 1 23 1000 T1=bfloat16,float,float16 T2=uint8 T3=bfloat16,float,float16,uint8
com.microsoft::MatMulNBits 1 1 0 22 T1=float,float16 T2=uint8
com.microsoft::MatMulPacked 1 1 32 1000 T1=bfloat16,float16 T2=uint8 Tscale=float
com.microsoft::MoE 1 1 23 1000 T=bfloat16,float,float16
com.microsoft::MoE 1 1 17 22 T=float,float16
com.microsoft::MoEGroupRouter 1 1 32 1000 T=bfloat16,float,float16 TF=float
com.microsoft::MoEPacked 1 1 32 1000 T=bfloat16,float16 T2=uint8
com.microsoft::MultiHeadAttention 1 1 24 1000 QK=bfloat16,float,float16 T=bfloat16,float,float16
com.microsoft::MultiHeadAttention 1 1 22 23 QK=float,float16 T=float,float16
com.microsoft::MultiHeadAttention 1 1 0 21 T=float,float16
com.microsoft::NGramHashMapping 1 1 30 1000 M=int32,int64
com.microsoft::NGramRepeatBlock 1 1 0 1000 T=float Tid=int64
com.microsoft::NhwcConv 1 1 0 1000 T=float,float16
com.microsoft::PackedAttention 1 1 0 1000 T=float,float16
com.microsoft::PackedMultiHeadAttention 1 1 0 1000 T=float,float16
com.microsoft::PackedSparseAttentionIndexer 1 1 31 31 I=int64 M=int32 T=bfloat16,float,float16
com.microsoft::PackedSparseAttentionIndexer 1 1 32 1000 I=int64 M=int32 T=bfloat16,float,float16 T_KEY=bfloat16,float,float16
com.microsoft::PackedSparseAttentionIndexerMerge 1 1 32 1000 T=int32
com.microsoft::PagedAttention 1 1 23 28 S=int32 T=bfloat16,float16
com.microsoft::PagedAttention 1 1 29 29 S=int32 T=bfloat16,float16 T_CACHE=bfloat16,float16,float8e4m3fn,int8 T_KV_SCALE=float
com.microsoft::PagedAttention 1 1 30 1000 S=int32 T=bfloat16,float16 T_CACHE=bfloat16,float16,float8e4m3fn,int8,uint8 T_KV_SCALE=float
com.microsoft::QAttention 1 1 0 1000 T1=int8 T2=int8 T3=float,float16 T4=int32
com.microsoft::QMoE 1 1 31 1000 T=bfloat16,float16 T1=float8e4m3fn,uint8 T2=bfloat16,float,float16,float8e4m3fn,float8e8m0 T4=float
com.microsoft::QMoE 1 1 29 30 T=bfloat16,float16 T1=float8e4m3fn,uint8 T2=bfloat16,float16,float8e4m3fn,float8e8m0 T4=float
com.microsoft::QMoE 1 1 27 28 T=bfloat16,float16 T1=float8e4m3fn,uint8 T2=bfloat16,float16,float8e8m0 T4=float
com.microsoft::QMoE 1 1 23 26 T=bfloat16,float16 T1=uint8 T2=bfloat16,float16
com.microsoft::QMoE 1 1 18 22 T=float16 T1=uint8
com.microsoft::QOrderedAttention 1 1 0 1000 G=int32 Q=int8 S=float
com.microsoft::QOrderedGelu 1 1 0 1000 Q=int8 S=float
com.microsoft::QOrderedLayerNormalization 1 1 0 1000 F=float,float16 Q=int8 S=float
com.microsoft::QOrderedLongformerAttention 1 1 0 1000 F=float16 G=int32 Q=int8 S=float
com.microsoft::QOrderedMatMul 1 1 0 1000 Q=int8 S=float
com.microsoft::QuantizeLinear 1 1 0 1000 T1=float16 T2=int8,uint8
com.microsoft::QuantizeWithOrder 1 1 0 1000 F=float,float16 Q=int8 S=float
com.microsoft::QuickGelu 1 1 23 1000 T=bfloat16,double,float,float16
com.microsoft::QuickGelu 1 1 0 22 T=double,float,float16
com.microsoft::RMSNormRotary 1 1 32 1000 F=float I=int64 T=bfloat16,float16 TCos=bfloat16,float TI=int32 TOut=bfloat16,float16
com.microsoft::RelativePositionBias 1 1 0 1000 T=float,float16
com.microsoft::RemovePadding 1 1 0 1000 T=float,float16
com.microsoft::RestorePadding 1 1 0 1000 T=float,float16
com.microsoft::Rfft 1 1 0 1000 T=double,float,float16
com.microsoft::RotaryEmbedding 1 1 17 1000 M=int64 T=bfloat16,float,float16
com.microsoft::RotaryEmbedding 1 1 0 16 M=int64 T=float,float16
com.microsoft::RouterGateUpProj 1 1 32 1000 T=bfloat16,float16
com.microsoft::Sampling 1 1 0 1000 T=float,float16
com.microsoft::ScaledSiLU 1 1 31 1000 M=bfloat16,float,float16 T=bfloat16,float,float16
com.microsoft::SkipGroupNorm 1 1 0 1000 T=float,float16
com.microsoft::SkipLayerNormalization 1 1 24 1000 T=bfloat16,float,float16
com.microsoft::SkipLayerNormalization 1 1 0 23 T=float,float16
com.microsoft::SkipSimplifiedLayerNormalization 1 1 23 1000 T=bfloat16,float,float16
com.microsoft::SkipSimplifiedLayerNormalization 1 1 0 22 T=float,float16
com.microsoft::SparseAttention 1 1 18 1000 M=int32 T=bfloat16,float16
com.microsoft::SparseAttentionIndexer 1 1 31 1000 I=int64 M=int32 T=bfloat16,float,float16 TB=int64
com.microsoft::SparsePagedAttention 1 1 31 1000 S=int32 T=bfloat16,float16 T_CACHE=bfloat16,float16,int8 T_KV_SCALE=float
com.microsoft::SpeculativePrefixCommit 1 1 32 1000 I32=int32 I64=int64
com.microsoft::SwiGLU 1 1 32 1000 T=bfloat16,float,float16
com.microsoft::TransposeMatMul 1 1 0 1000 T=bfloat16,double,float,float16
com.microsoft::Trilu 1 1 0 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
com.microsoft::UnfoldTensor 1 1 17 1000 T=bfloat16,bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
com.microsoft::VarlenCausalConvWithState 1 1 30 1000 M=int32 T=bfloat16,float,float16
com.microsoft::VarlenNGramHashMapping 1 1 31 1000 M=int32,int64 S=int32
com.microsoft::WhisperBeamSearch 1 1 17 1000 T=float,float16
)"
