// Written by scripts/kernel_tables from releases 1.15, 1.16, 1.17, 1.18, 1.19, 1.20, 1.21, 1.22, 1.23, 1.24.
R"(
Abs 6 6 20 1000 T=bool,float,int16,int64,string,uint32
Abs 6 6 0 19 T=float,float16,int16,int32,int64,int8
Abs 13 13 20 1000 T=bool,float,int16,int64,string,uint32
Abs 13 13 0 19 T=float,float16,int16,int32,int64,int8
Acos 7 7 0 19 T=float,float16
Acos 7 7 20 1000 T=float,uint32
Acosh 9 9 0 19 T=float,float16
Acosh 9 9 20 1000 T=float,uint32
Add 7 7 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Add 7 7 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Add 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Add 14 14 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Add 14 14 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Affine 1 1 0 19 T=float,float16
Affine 1 1 20 1000 T=float,uint32
And 7 7 0 19 T=bool
And 7 7 20 1000 T=double
ArgMax 1 1 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMax 1 1 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 11 11 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMax 11 11 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMax 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMax 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMax 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 1 1 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMin 1 1 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 11 11 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMin 11 11 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMin 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ArgMin 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ArgMin 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Asin 7 7 0 19 T=float,float16
Asin 7 7 20 1000 T=float,uint32
Asinh 9 9 0 19 T=float,float16
Asinh 9 9 20 1000 T=float,uint32
Atan 7 7 0 19 T=float,float16
Atan 7 7 20 1000 T=float,uint32
Atanh 9 9 0 19 T=float,float16
Atanh 9 9 20 1000 T=float,uint32
AveragePool 7 7 0 19 T=float,float16
AveragePool 7 7 20 1000 T=float,uint32
AveragePool 10 10 0 19 T=float,float16
AveragePool 10 10 20 1000 T=float,uint32
AveragePool 11 11 0 19 T=float,float16
AveragePool 11 11 20 1000 T=float,uint32
AveragePool 19 19 17 19 T=float,float16
AveragePool 19 19 20 1000 T=float,uint32
BatchNormalization 7 7 0 19 T=float,float16
BatchNormalization 7 7 20 1000 T=float,uint32
BatchNormalization 9 9 0 19 T=float,float16
BatchNormalization 9 9 20 1000 T=float,uint32
BatchNormalization 14 14 0 19 T=float,float16
BatchNormalization 14 14 20 1000 T=float,uint32
BatchNormalization 15 15 0 19 T=float,float16
BatchNormalization 15 15 20 1000 T=float,uint32
BitShift 11 11 20 1000 T=int32,uint16
BitShift 11 11 0 19 T=uint16,uint32,uint64,uint8
BitwiseAnd 18 18 20 1000 T=bool,int16,int32,int64,string,uint16
BitwiseAnd 18 18 16 19 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseNot 18 18 20 1000 T=bool,int16,int32,int64,string,uint16
BitwiseNot 18 18 16 19 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseOr 18 18 20 1000 T=bool,int16,int32,int64,string,uint16
BitwiseOr 18 18 16 19 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
BitwiseXor 18 18 20 1000 T=bool,int16,int32,int64,string,uint16
BitwiseXor 18 18 16 19 T=int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 6 6 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Cast 9 9 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 9 9 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Cast 13 13 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 13 13 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Cast 19 19 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Cast 19 19 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Cast 21 21 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
CastLike 15 15 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 15 15 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
CastLike 19 19 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
CastLike 19 19 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
CastLike 21 21 21 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Ceil 6 6 0 19 T=float,float16
Ceil 6 6 20 1000 T=float,uint32
Ceil 13 13 0 19 T=float,float16
Ceil 13 13 20 1000 T=float,uint32
Celu 12 12 0 19 T=float,float16
Celu 12 12 20 1000 T=float,uint32
Clip 6 6 0 19 T=float,float16
Clip 6 6 20 1000 T=float,uint32
Clip 11 11 0 19 T=float,float16
Clip 11 11 20 1000 T=float,uint32
Clip 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Clip 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Clip 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Clip 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Col2Im 18 18 19 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Col2Im 18 18 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Concat 4 4 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 4 4 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Concat 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Concat 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Concat 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ConcatFromSequence 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ConcatFromSequence 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ConstantOfShape 9 9 20 1000 T1=bool T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ConstantOfShape 9 9 16 17 T1=int64
ConstantOfShape 9 9 0 15 T1=int64 T2=bool
ConstantOfShape 9 9 18 19 T1=int64 T2=bool
ConstantOfShape 21 21 21 1000 T1=bool T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Conv 1 1 0 19 T=float,float16
Conv 1 1 20 1000 T=float,uint32
Conv 11 11 0 19 T=float,float16
Conv 11 11 20 1000 T=float,uint32
ConvInteger 10 10 20 1000 T1=int16,uint16 T2=int16,uint16 T3=string
ConvInteger 10 10 19 19 T1=int8,uint8 T2=int32 T3=bool,int32,int8,string,uint16
ConvInteger 10 10 0 15 T1=int8,uint8 T2=int32 T3=float,float16
ConvInteger 10 10 18 18 T1=int8,uint8 T2=int32 T3=float,float16
ConvInteger 10 10 16 17 T1=int8,uint8 T2=int32 T3=int8,uint8
ConvTranspose 1 1 0 19 T=float,float16
ConvTranspose 1 1 20 1000 T=float,uint32
ConvTranspose 11 11 0 19 T=float,float16
ConvTranspose 11 11 20 1000 T=float,uint32
Cos 7 7 0 19 T=float,float16
Cos 7 7 20 1000 T=float,uint32
Cosh 9 9 0 19 T=float,float16
Cosh 9 9 20 1000 T=float,uint32
Crop 1 1 0 19 T=float,float16
Crop 1 1 20 1000 T=float,uint32
CumSum 11 11 20 1000 T=bool,float,string,uint32
CumSum 11 11 0 19 T=float,float16,int32,int64,uint32,uint64
CumSum 14 14 20 1000 T=bool,float,string,uint32
CumSum 14 14 0 19 T=float,float16,int32,int64,uint32,uint64
DepthToSpace 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DepthToSpace 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
DepthToSpace 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DepthToSpace 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
DepthToSpace 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
DepthToSpace 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
DequantizeLinear 10 10 20 1000 T=int16,string,uint16
DequantizeLinear 10 10 0 19 T=int32,int8,uint8
DequantizeLinear 13 13 20 1000 T=int16,string,uint16
DequantizeLinear 13 13 0 19 T=int32,int8,uint8
DequantizeLinear 19 19 20 1000 T1=int16,string,uint16 T2=float,uint32
DequantizeLinear 19 19 18 19 T1=int32,int8,uint8 T2=float,float16
DequantizeLinear 21 21 20 1000 T1=int16,int8,uint16,uint8 T2=float,uint32
Div 7 7 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Div 7 7 16 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 7 7 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Div 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Div 13 13 16 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 13 13 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Div 14 14 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Div 14 14 16 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Div 14 14 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Dropout 7 7 0 19 T=float,float16
Dropout 7 7 20 1000 T=float,uint32
DynamicQuantizeLinear 11 11 16 17 T1=float
DynamicQuantizeLinear 11 11 19 19 T1=float
DynamicQuantizeLinear 11 11 18 18 T1=float T2=float
DynamicQuantizeLinear 11 11 20 1000 T1=float T2=int16,uint16
DynamicQuantizeLinear 11 11 0 15 T1=float T2=int64,int8,uint32
Einsum 12 12 0 19 T=float,float16
Einsum 12 12 20 1000 T=float,uint32
Elu 6 6 0 19 T=float,float16
Elu 6 6 20 1000 T=float,uint32
Equal 7 7 16 17 T=float,float16
Equal 7 7 19 19 T=float,float16 T1=bool,int32,string
Equal 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 7 7 20 1000 T=float,uint32 T1=double
Equal 11 11 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Equal 11 11 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 11 11 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Equal 11 11 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Equal 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Equal 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Equal 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Equal 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Equal 19 19 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Equal 19 19 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Erf 9 9 0 19 T=float,float16
Erf 9 9 20 1000 T=float,uint32
Erf 13 13 0 19 T=float,float16
Erf 13 13 20 1000 T=float,uint32
Exp 6 6 0 19 T=float,float16
Exp 6 6 20 1000 T=float,uint32
Exp 13 13 0 19 T=float,float16
Exp 13 13 20 1000 T=float,uint32
Expand 8 8 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Expand 8 8 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Expand 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Expand 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
EyeLike 9 9 16 17 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
EyeLike 9 9 0 15 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=bool
EyeLike 9 9 18 19 T1=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T2=float,float16,int32
EyeLike 9 9 20 1000 T1=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Flatten 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Flatten 9 9 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 9 9 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Flatten 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Flatten 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Flatten 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Flatten 21 21 21 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Floor 6 6 0 19 T=float,float16
Floor 6 6 20 1000 T=float,uint32
Floor 13 13 0 19 T=float,float16
Floor 13 13 20 1000 T=float,uint32
GRU 7 7 0 19 T=float,float16
GRU 7 7 20 1000 T=float,uint32
GRU 14 14 0 19 T=float,float16
GRU 14 14 20 1000 T=float,uint32
Gather 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Gather 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Gather 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Gather 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
GatherElements 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
GatherElements 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherElements 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
GatherND 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherND 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
GatherND 12 12 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherND 12 12 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
GatherND 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GatherND 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Gemm 7 7 0 19 T=float,float16
Gemm 7 7 20 1000 T=float,uint32
Gemm 9 9 0 19 T=float,float16
Gemm 9 9 20 1000 T=float,uint32
Gemm 11 11 0 19 T=float,float16
Gemm 11 11 20 1000 T=float,uint32
Gemm 13 13 0 19 T=float,float16
Gemm 13 13 20 1000 T=float,uint32
GlobalAveragePool 1 1 0 19 T=float,float16
GlobalAveragePool 1 1 20 1000 T=float,uint32
GlobalLpPool 2 2 0 19 T=float,float16
GlobalLpPool 2 2 20 1000 T=float,uint32
GlobalMaxPool 1 1 0 19 T=float,float16
GlobalMaxPool 1 1 20 1000 T=float,uint32
Greater 7 7 16 17 T=float,float16
Greater 7 7 19 19 T=float,float16 T1=bool,int32,string
Greater 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 7 7 20 1000 T=float,uint32 T1=double
Greater 9 9 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Greater 9 9 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 9 9 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Greater 9 9 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Greater 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Greater 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Greater 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Greater 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GreaterOrEqual 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
GreaterOrEqual 12 12 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GreaterOrEqual 12 12 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
GreaterOrEqual 12 12 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GreaterOrEqual 16 16 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
GreaterOrEqual 16 16 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
GreaterOrEqual 16 16 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
GreaterOrEqual 16 16 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
GroupNorm 21 21 21 1000 M=float,uint32 T=float,uint32
HardSigmoid 6 6 0 19 T=float,float16
HardSigmoid 6 6 20 1000 T=float,uint32
Hardmax 1 1 0 19 T=float,float16
Hardmax 1 1 20 1000 T=float,uint32
Hardmax 11 11 0 19 T=float,float16
Hardmax 11 11 20 1000 T=float,uint32
Hardmax 13 13 0 19 T=float,float16
Hardmax 13 13 20 1000 T=float,uint32
Identity 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Identity 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Identity 14 14 0 19 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 14 14 20 1000 V=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Identity 16 16 0 19 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 16 16 20 1000 V=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Identity 19 19 18 19 V=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Identity 19 19 20 1000 V=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Identity 21 21 21 1000 V=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ImageScaler 1 1 0 19 T=float,float16
ImageScaler 1 1 20 1000 T=float,uint32
InstanceNormalization 6 6 0 19 T=float,float16
InstanceNormalization 6 6 20 1000 T=float,uint32
IsInf 10 10 16 17 T1=float
IsInf 10 10 19 19 T1=float
IsInf 10 10 20 1000 T1=float T2=double
IsInf 10 10 0 15 T1=float T2=int64
IsInf 10 10 18 18 T1=float T2=int64
IsInf 20 20 19 19 T1=float
IsInf 20 20 20 1000 T1=float T2=double
IsInf 20 20 18 18 T1=float T2=int64
IsNaN 9 9 16 17 T1=float,float16
IsNaN 9 9 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 9 9 0 15 T1=float,float16 T2=float
IsNaN 9 9 18 18 T1=float,float16 T2=float
IsNaN 9 9 20 1000 T1=float,uint32 T2=double
IsNaN 13 13 16 17 T1=float,float16
IsNaN 13 13 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 13 13 0 15 T1=float,float16 T2=float
IsNaN 13 13 18 18 T1=float,float16 T2=float
IsNaN 13 13 20 1000 T1=float,uint32 T2=double
IsNaN 20 20 19 19 T1=float,float16 T2=bool,int16,int32,int8
IsNaN 20 20 18 18 T1=float,float16 T2=float
IsNaN 20 20 20 1000 T1=float,uint32 T2=double
LRN 1 1 0 19 T=float,float16
LRN 1 1 20 1000 T=float,uint32
LRN 13 13 0 19 T=float,float16
LRN 13 13 20 1000 T=float,uint32
LSTM 7 7 0 19 T=float,float16
LSTM 7 7 20 1000 T=float,uint32
LSTM 14 14 0 19 T=float,float16
LSTM 14 14 20 1000 T=float,uint32
LayerNormalization 1 1 16 16 T=float,float16
LayerNormalization 1 1 18 19 T=float,float16 U=float,float16 V=float,float16
LayerNormalization 1 1 17 17 T=float,float16 V=float
LayerNormalization 1 1 0 15 T=float,float16 V=float,float16
LayerNormalization 1 1 20 1000 T=float,uint32 U=float,uint32 V=float,uint32
LayerNormalization 17 17 16 17 T=float,float16
LayerNormalization 17 17 0 15 T=float,float16 U=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
LayerNormalization 17 17 18 19 T=float,float16 U=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
LayerNormalization 17 17 20 1000 T=float,uint32 U=float
LeakyRelu 6 6 0 19 T=float,float16
LeakyRelu 6 6 20 1000 T=float,uint32
LeakyRelu 16 16 0 19 T=float,float16
LeakyRelu 16 16 20 1000 T=float,uint32
Less 7 7 16 17 T=float,float16
Less 7 7 19 19 T=float,float16 T1=bool,int32,string
Less 7 7 0 15 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 7 7 18 18 T=float,float16 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 7 7 20 1000 T=float,uint32 T1=double
Less 9 9 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Less 9 9 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 9 9 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Less 9 9 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Less 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
Less 13 13 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Less 13 13 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
Less 13 13 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
LessOrEqual 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
LessOrEqual 12 12 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
LessOrEqual 12 12 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
LessOrEqual 12 12 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
LessOrEqual 16 16 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32 T1=double
LessOrEqual 16 16 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
LessOrEqual 16 16 0 15 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16
LessOrEqual 16 16 18 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T1=float,float16,int8,uint8
Log 6 6 0 19 T=float,float16
Log 6 6 20 1000 T=float,uint32
Log 13 13 0 19 T=float,float16
Log 13 13 20 1000 T=float,uint32
LogSoftmax 1 1 0 19 T=float,float16
LogSoftmax 1 1 20 1000 T=float,uint32
LogSoftmax 11 11 0 19 T=float,float16
LogSoftmax 11 11 20 1000 T=float,uint32
LogSoftmax 13 13 0 19 T=float,float16
LogSoftmax 13 13 20 1000 T=float,uint32
LpNormalization 1 1 0 19 T=float,float16
LpNormalization 1 1 20 1000 T=float,uint32
LpPool 2 2 0 19 T=float,float16
LpPool 2 2 20 1000 T=float,uint32
LpPool 11 11 0 19 T=float,float16
LpPool 11 11 20 1000 T=float,uint32
LpPool 18 18 17 19 T=float,float16
LpPool 18 18 20 1000 T=float,uint32
MatMul 1 1 0 19 T=float,float16
MatMul 1 1 20 1000 T=float,uint32
MatMul 9 9 0 19 T=float,float16
MatMul 9 9 20 1000 T=float,uint32
MatMul 13 13 0 19 T=float,float16
MatMul 13 13 20 1000 T=float,uint32
MatMulInteger 10 10 20 1000 T1=int16,uint16 T2=int16,uint16 T3=string
MatMulInteger 10 10 19 19 T1=int8,uint8 T2=int32 T3=bool,int32,int8,string,uint16
MatMulInteger 10 10 0 15 T1=int8,uint8 T2=int32 T3=float,float16
MatMulInteger 10 10 18 18 T1=int8,uint8 T2=int32 T3=float,float16
MatMulInteger 10 10 16 17 T1=int8,uint8 T2=int32 T3=int8,uint8
Max 6 6 0 19 T=float,float16
Max 6 6 20 1000 T=float,uint32
Max 8 8 0 19 T=float,float16
Max 8 8 20 1000 T=float,uint32
Max 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Max 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Max 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Max 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxPool 1 1 0 19 T=float,float16
MaxPool 1 1 20 1000 T=float,uint32
MaxPool 8 8 20 1000 I=bool T=float,int16,uint16,uint32
MaxPool 8 8 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 8 8 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 8 8 16 17 T=float,float16,int8,uint8
MaxPool 10 10 20 1000 I=bool T=float,int16,uint16,uint32
MaxPool 10 10 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 10 10 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 10 10 16 17 T=float,float16,int8,uint8
MaxPool 11 11 20 1000 I=bool T=float,int16,uint16,uint32
MaxPool 11 11 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 11 11 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 11 11 16 17 T=float,float16,int8,uint8
MaxPool 12 12 20 1000 I=bool T=float,int16,uint16,uint32
MaxPool 12 12 0 15 I=float,float16 T=float,float16,int8,uint8
MaxPool 12 12 18 19 I=float,float16 T=float,float16,int8,uint8
MaxPool 12 12 16 17 T=float,float16,int8,uint8
MaxRoiPool 1 1 0 19 T=float,float16
MaxRoiPool 1 1 20 1000 T=float,uint32
MaxUnpool 9 9 16 17 T1=float,float16
MaxUnpool 9 9 0 15 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 9 9 18 18 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 9 9 19 19 T1=float,float16 T2=bool,int32,int8
MaxUnpool 9 9 20 1000 T1=float,uint32 T2=bool
MaxUnpool 11 11 16 17 T1=float,float16
MaxUnpool 11 11 0 15 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 11 11 18 18 T1=float,float16 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
MaxUnpool 11 11 19 19 T1=float,float16 T2=bool,int32,int8
MaxUnpool 11 11 20 1000 T1=float,uint32 T2=bool
Mean 6 6 0 19 T=float,float16
Mean 6 6 20 1000 T=float,uint32
Mean 8 8 0 19 T=float,float16
Mean 8 8 20 1000 T=float,uint32
Mean 13 13 0 19 T=float,float16
Mean 13 13 20 1000 T=float,uint32
MeanVarianceNormalization 1 1 0 19 T=float,float16
MeanVarianceNormalization 1 1 20 1000 T=float,uint32
MeanVarianceNormalization 9 9 0 19 T=float,float16
MeanVarianceNormalization 9 9 20 1000 T=float,uint32
MeanVarianceNormalization 13 13 0 19 T=float,float16
MeanVarianceNormalization 13 13 20 1000 T=float,uint32
MemcpyFromHost 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
MemcpyToHost 1 1 0 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Min 6 6 0 19 T=float,float16
Min 6 6 20 1000 T=float,uint32
Min 8 8 0 19 T=float,float16
Min 8 8 20 1000 T=float,uint32
Min 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Min 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Min 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Min 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mod 10 10 0 19 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Mod 10 10 20 1000 T=float,int16,int32,int64,string,uint16,uint32
Mod 13 13 0 19 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Mod 13 13 20 1000 T=float,int16,int32,int64,string,uint16,uint32
Mul 7 7 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Mul 7 7 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mul 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Mul 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Mul 14 14 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Mul 14 14 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Neg 6 6 20 1000 T=bool,float,int16,int64,string,uint32
Neg 6 6 0 19 T=float,float16,int16,int32,int64,int8
Neg 13 13 20 1000 T=bool,float,int16,int64,string,uint32
Neg 13 13 0 19 T=float,float16,int16,int32,int64,int8
NonZero 9 9 16 19 T=bool,float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 9 9 20 1000 T=double,float,int16,int32,int64,string,uint16,uint32
NonZero 9 9 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 13 13 16 19 T=bool,float,float16,int16,int32,int8,uint16,uint32,uint8
NonZero 13 13 20 1000 T=double,float,int16,int32,int64,string,uint16,uint32
NonZero 13 13 0 15 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Not 1 1 0 19 T=bool
Not 1 1 20 1000 T=double
OneHot 9 9 20 1000 T1=bool,string T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T3=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
OneHot 9 9 0 15 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 9 9 18 19 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 9 9 16 17 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=int8,uint8
OneHot 11 11 20 1000 T1=bool,string T2=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 T3=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
OneHot 11 11 0 15 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 11 11 18 19 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=float,float16
OneHot 11 11 16 17 T1=int32,int64,uint32,uint64 T2=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 T3=int8,uint8
Or 7 7 0 19 T=bool
Or 7 7 20 1000 T=double
PRelu 7 7 0 19 T=float,float16
PRelu 7 7 20 1000 T=float,uint32
PRelu 9 9 0 19 T=float,float16,int16,int32,int8
PRelu 9 9 20 1000 T=float,int16,int64,string,uint32
PRelu 16 16 0 19 T=float,float16,int16,int32,int8
PRelu 16 16 20 1000 T=float,int16,int64,string,uint32
Pad 2 2 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 2 2 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Pad 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Pad 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Pad 18 18 16 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 18 18 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Pad 19 19 19 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pad 19 19 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Pad 21 21 21 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ParametricSoftplus 1 1 0 19 T=float,float16
ParametricSoftplus 1 1 20 1000 T=float,uint32
Pow 7 7 0 19 T=float,float16
Pow 7 7 20 1000 T=float,uint32
Pow 12 12 16 17 T=float,float16,int32
Pow 12 12 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 12 12 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 12 12 20 1000 T=float,string,uint32 T1=float,int16,int32,int64,string,uint16,uint32
Pow 13 13 16 17 T=float,float16,int32
Pow 13 13 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 13 13 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 13 13 20 1000 T=float,string,uint32 T1=float,int16,int32,int64,string,uint16,uint32
Pow 15 15 16 17 T=float,float16,int32
Pow 15 15 0 15 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 15 15 18 19 T=float,float16,int32 T1=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Pow 15 15 20 1000 T=float,string,uint32 T1=float,int16,int32,int64,string,uint16,uint32
QLinearConv 10 10 20 1000 T1=int16,uint16 T2=int16,uint16 T3=int16,uint16 T4=string
QLinearConv 10 10 19 19 T1=int8,uint8 T2=int8,uint8 T3=bool,double,float16,int16,uint16 T4=int64,int8,uint16
QLinearConv 10 10 16 16 T1=int8,uint8 T2=int8,uint8 T3=double,float16,int32,uint16,uint32,uint64 T4=bool,double,int16,int64,string,uint16,uint32,uint8
QLinearConv 10 10 18 18 T1=int8,uint8 T2=int8,uint8 T3=float T4=float
QLinearConv 10 10 17 17 T1=int8,uint8 T2=int8,uint8 T3=float T4=float,int8,uint8
QLinearConv 10 10 0 15 T1=int8,uint8 T2=int8,uint8 T3=float T4=int64,int8,uint32
QLinearMatMul 10 10 20 1000 T1=int16,uint16 T2=int16,uint16 T3=int16,uint16
QLinearMatMul 10 10 0 19 T1=int8,uint8 T2=int8,uint8 T3=int8,uint8
QLinearMatMul 21 21 21 1000 T1=int16,uint16 T2=int16,uint16 T3=int16,uint16
QuantizeLinear 10 10 16 17 T1=float,int32
QuantizeLinear 10 10 18 19 T1=float,int32 T2=float,float16,int32
QuantizeLinear 10 10 0 15 T1=float,int32 T2=int32,int8,uint8
QuantizeLinear 10 10 20 1000 T1=float,string T2=int16,uint16
QuantizeLinear 13 13 16 17 T1=float,int32
QuantizeLinear 13 13 18 19 T1=float,int32 T2=float,float16,int32
QuantizeLinear 13 13 0 15 T1=float,int32 T2=int32,int8,uint8
QuantizeLinear 13 13 20 1000 T1=float,string T2=int16,uint16
QuantizeLinear 19 19 18 19 T1=float,float16,int32 T2=int32,int8,uint8
QuantizeLinear 19 19 20 1000 T1=float,string,uint32 T2=int16,uint16
QuantizeLinear 21 21 20 1000 T1=float,uint32 T2=int16,int8,uint16,uint8
RNN 7 7 0 19 T=float,float16
RNN 7 7 20 1000 T=float,uint32
RNN 14 14 0 19 T=float,float16
RNN 14 14 20 1000 T=float,uint32
Range 11 11 20 1000 T=bool,float,int64,string
Range 11 11 0 19 T=float,int16,int32,int64
Reciprocal 6 6 0 19 T=float,float16
Reciprocal 6 6 20 1000 T=float,uint32
Reciprocal 13 13 0 19 T=float,float16
Reciprocal 13 13 20 1000 T=float,uint32
ReduceL1 1 1 20 1000 T=bool,float,string,uint32
ReduceL1 1 1 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceL1 11 11 20 1000 T=bool,float,string,uint32
ReduceL1 11 11 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceL1 13 13 20 1000 T=bool,float,string,uint32
ReduceL1 13 13 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceL1 18 18 20 1000 T=bool,float,string,uint32
ReduceL1 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceL2 1 1 0 19 T=float,float16
ReduceL2 1 1 20 1000 T=float,uint32
ReduceL2 11 11 0 19 T=float,float16
ReduceL2 11 11 20 1000 T=float,uint32
ReduceL2 13 13 0 19 T=float,float16
ReduceL2 13 13 20 1000 T=float,uint32
ReduceL2 18 18 20 1000 T=bool,float,string,uint32
ReduceL2 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceLogSum 1 1 0 19 T=float,float16
ReduceLogSum 1 1 20 1000 T=float,uint32
ReduceLogSum 11 11 0 19 T=float,float16
ReduceLogSum 11 11 20 1000 T=float,uint32
ReduceLogSum 13 13 0 19 T=float,float16
ReduceLogSum 13 13 20 1000 T=float,uint32
ReduceLogSum 18 18 20 1000 T=bool,float,string,uint32
ReduceLogSum 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceLogSumExp 1 1 0 19 T=float,float16
ReduceLogSumExp 1 1 20 1000 T=float,uint32
ReduceLogSumExp 11 11 0 19 T=float,float16
ReduceLogSumExp 11 11 20 1000 T=float,uint32
ReduceLogSumExp 13 13 0 19 T=float,float16
ReduceLogSumExp 13 13 20 1000 T=float,uint32
ReduceLogSumExp 18 18 20 1000 T=bool,float,string,uint32
ReduceLogSumExp 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceMax 1 1 0 19 T=float,float16
ReduceMax 1 1 20 1000 T=float,uint32
ReduceMax 11 11 0 19 T=float,float16
ReduceMax 11 11 20 1000 T=float,uint32
ReduceMax 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ReduceMax 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMax 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ReduceMax 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMax 18 18 20 1000 T=bool,float,string,uint32
ReduceMax 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceMax 20 20 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMax 20 20 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ReduceMean 1 1 0 19 T=float,float16
ReduceMean 1 1 20 1000 T=float,uint32
ReduceMean 11 11 0 19 T=float,float16
ReduceMean 11 11 20 1000 T=float,uint32
ReduceMean 13 13 0 19 T=float,float16
ReduceMean 13 13 20 1000 T=float,uint32
ReduceMean 18 18 20 1000 T=bool,float,string,uint32
ReduceMean 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceMin 1 1 0 19 T=float,float16
ReduceMin 1 1 20 1000 T=float,uint32
ReduceMin 11 11 0 19 T=float,float16
ReduceMin 11 11 20 1000 T=float,uint32
ReduceMin 12 12 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ReduceMin 12 12 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMin 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
ReduceMin 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMin 18 18 20 1000 T=bool,float,string,uint32
ReduceMin 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceMin 20 20 19 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReduceMin 20 20 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ReduceProd 1 1 20 1000 T=bool,float,string,uint32
ReduceProd 1 1 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceProd 11 11 20 1000 T=bool,float,string,uint32
ReduceProd 11 11 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceProd 13 13 20 1000 T=bool,float,string,uint32
ReduceProd 13 13 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceProd 18 18 20 1000 T=bool,float,string,uint32
ReduceProd 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSum 1 1 20 1000 T=bool,float,string,uint32
ReduceSum 1 1 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSum 11 11 20 1000 T=bool,float,string,uint32
ReduceSum 11 11 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSum 13 13 20 1000 T=bool,float,string,uint32
ReduceSum 13 13 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 1 1 20 1000 T=bool,float,string,uint32
ReduceSumSquare 1 1 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 11 11 20 1000 T=bool,float,string,uint32
ReduceSumSquare 11 11 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 13 13 20 1000 T=bool,float,string,uint32
ReduceSumSquare 13 13 0 19 T=float,float16,int32,int64,uint32,uint64
ReduceSumSquare 18 18 20 1000 T=bool,float,string,uint32
ReduceSumSquare 18 18 0 19 T=float,float16,int32,int64,uint32,uint64
Relu 6 6 0 19 T=float,float16
Relu 6 6 20 1000 T=float,uint32
Relu 13 13 0 19 T=float,float16
Relu 13 13 20 1000 T=float,uint32
Relu 14 14 0 19 T=float,float16,int16,int32,int8
Relu 14 14 20 1000 T=float,int16,int64,string,uint32
Reshape 5 5 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 5 5 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Reshape 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Reshape 14 14 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 14 14 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Reshape 19 19 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Reshape 19 19 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Reshape 21 21 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Resize 10 10 0 19 T=float,float16
Resize 10 10 20 1000 T=float,uint32
Resize 11 11 16 16 T1=float,float16
Resize 11 11 0 15 T1=float,float16 T2=float,float16
Resize 11 11 17 17 T1=float,float16,int8,uint8
Resize 11 11 18 19 T1=float,float16,int8,uint8 T2=float,float16,int8,uint8
Resize 11 11 20 1000 T1=float,int16,uint16,uint32 T2=float,uint32
Resize 13 13 16 16 T1=float,float16
Resize 13 13 0 15 T1=float,float16 T2=int8,uint8
Resize 13 13 17 17 T1=float,float16,int8,uint8
Resize 13 13 19 19 T1=float,float16,int8,uint8 T2=float,float16,int8,uint8
Resize 13 13 18 18 T1=float,float16,int8,uint8 T2=int8,uint8
Resize 13 13 20 1000 T1=float,int16,uint16,uint32 T2=float,uint32
Resize 18 18 19 19 T1=float,float16,int8,uint8 T2=int8,uint8
Resize 18 18 20 1000 T1=float,int16,uint16,uint32 T2=float,uint32
Resize 19 19 19 19 T1=float,float16,int8,uint8 T2=int8,uint8
Resize 19 19 20 1000 T1=float,int16,uint16,uint32 T2=float,uint32
ReverseSequence 10 10 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ReverseSequence 10 10 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
RoiAlign 10 10 16 17 T1=float,float16
RoiAlign 10 10 19 19 T1=float,float16
RoiAlign 10 10 18 18 T1=float,float16 T2=float,float16
RoiAlign 10 10 0 15 T1=float,float16 T2=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 10 10 20 1000 T1=float,uint32 T2=bool,string
RoiAlign 16 16 16 17 T1=float,float16
RoiAlign 16 16 19 19 T1=float,float16
RoiAlign 16 16 18 18 T1=float,float16 T2=float,float16
RoiAlign 16 16 0 15 T1=float,float16 T2=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
RoiAlign 16 16 20 1000 T1=float,uint32 T2=bool,string
Round 11 11 0 19 T=float,float16
Round 11 11 20 1000 T=float,uint32
ScaledTanh 1 1 0 19 T=float,float16
ScaledTanh 1 1 20 1000 T=float,uint32
Scatter 9 9 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 9 9 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Scatter 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Scatter 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Scatter 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
ScatterElements 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
ScatterElements 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
ScatterElements 16 16 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterElements 16 16 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
ScatterND 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ScatterND 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
ScatterND 16 16 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
ScatterND 16 16 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Selu 6 6 0 19 T=float,float16
Selu 6 6 20 1000 T=float,uint32
Shape 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 1 1 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Shape 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 1 1 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Shape 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Shape 15 15 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 15 15 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 19 19 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Shape 19 19 18 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Shape 21 21 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Shrink 9 9 0 19 T=float,float16,int16,int32,int8,uint16,uint32,uint8
Shrink 9 9 20 1000 T=float,int16,int32,int64,string,uint16,uint32
Sigmoid 6 6 0 19 T=float,float16
Sigmoid 6 6 20 1000 T=float,uint32
Sigmoid 13 13 0 19 T=float,float16
Sigmoid 13 13 20 1000 T=float,uint32
Sign 9 9 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Sign 9 9 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sign 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Sign 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SimplifiedLayerNormalization 1 1 18 19 T=float,float16 U=float,float16 V=float,float16
SimplifiedLayerNormalization 1 1 20 1000 T=float,uint32 U=float,uint32 V=float,uint32
Sin 7 7 0 19 T=float,float16
Sin 7 7 20 1000 T=float,uint32
Sinh 9 9 0 19 T=float,float16
Sinh 9 9 20 1000 T=float,uint32
Size 1 1 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Size 1 1 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Size 1 1 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 1 1 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=float,float16
Size 1 1 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8
Size 13 13 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Size 13 13 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=float,float16
Size 13 13 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 19 19 20 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Size 19 19 19 19 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool,int16,int32,string,uint16
Size 19 19 18 18 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=int8,uint8
Size 21 21 21 1000 T=bool,double,float,float16,int16,int32,int64,int8,string,uint16,uint32,uint64,uint8 T1=bool
Slice 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Slice 10 10 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 10 10 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 10 10 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 10 10 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Slice 11 11 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 11 11 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 11 11 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Slice 13 13 16 17 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Slice 13 13 0 15 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 13 13 18 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8 Tind=float,int32
Slice 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64 Tind=bool,string
Softmax 1 1 0 19 T=float,float16
Softmax 1 1 20 1000 T=float,uint32
Softmax 11 11 0 19 T=float,float16
Softmax 11 11 20 1000 T=float,uint32
Softmax 13 13 0 19 T=float,float16
Softmax 13 13 20 1000 T=float,uint32
Softplus 1 1 0 19 T=float,float16
Softplus 1 1 20 1000 T=float,uint32
Softsign 1 1 0 19 T=float,float16
Softsign 1 1 20 1000 T=float,uint32
SpaceToDepth 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SpaceToDepth 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
SpaceToDepth 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
SpaceToDepth 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Split 2 2 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 2 2 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Split 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Split 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Split 18 18 16 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Split 18 18 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Sqrt 6 6 0 19 T=float,float16
Sqrt 6 6 20 1000 T=float,uint32
Sqrt 13 13 0 19 T=float,float16
Sqrt 13 13 20 1000 T=float,uint32
Squeeze 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Squeeze 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Squeeze 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Squeeze 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Squeeze 21 21 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Sub 7 7 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Sub 7 7 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 13 13 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Sub 13 13 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sub 14 14 20 1000 T=bool,float,int16,int32,int64,string,uint16,uint32
Sub 14 14 0 19 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Sum 6 6 0 19 T=float,float16
Sum 6 6 20 1000 T=float,uint32
Sum 8 8 0 19 T=float,float16
Sum 8 8 20 1000 T=float,uint32
Sum 13 13 0 19 T=float,float16
Sum 13 13 20 1000 T=float,uint32
Tan 7 7 0 19 T=float,float16
Tan 7 7 20 1000 T=float,uint32
Tanh 6 6 0 19 T=float,float16
Tanh 6 6 20 1000 T=float,uint32
Tanh 13 13 0 19 T=float,float16
Tanh 13 13 20 1000 T=float,uint32
ThresholdedRelu 1 1 0 19 T=float,float16
ThresholdedRelu 1 1 20 1000 T=float,uint32
ThresholdedRelu 10 10 0 19 T=float,float16
ThresholdedRelu 10 10 20 1000 T=float,uint32
Tile 6 6 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Tile 6 6 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Tile 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Tile 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
TopK 1 1 20 1000 I=bool T=bool,float,int16,int32,int64,string,uint16,uint32
TopK 1 1 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 1 1 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 20 1000 I=bool T=bool,float,int16,int32,int64,string,uint16,uint32
TopK 10 10 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 10 10 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 20 1000 I=bool T=bool,float,int16,int32,int64,string,uint16,uint32
TopK 11 11 0 15 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 18 19 I=float,float16,int8,uint8 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
TopK 11 11 16 17 T=float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Transpose 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Transpose 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Transpose 21 21 21 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Trilu 14 14 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Trilu 14 14 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Unsqueeze 1 1 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 1 1 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Unsqueeze 11 11 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 11 11 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Unsqueeze 13 13 0 19 T=bool,double,float,float16,int16,int32,int64,int8,uint16,uint32,uint64,uint8
Unsqueeze 13 13 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Unsqueeze 21 21 20 1000 T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Upsample 7 7 0 19 T=float,float16
Upsample 7 7 20 1000 T=float,uint32
Upsample 9 9 0 19 T=float,float16
Upsample 9 9 20 1000 T=float,uint32
Upsample 10 10 0 19 T=float,float16
Upsample 10 10 20 1000 T=float,uint32
Where 9 9 16 17 B=bool
Where 9 9 19 19 B=bool T=bool,int64
Where 9 9 0 15 B=bool T=int32,int64,uint32,uint64
Where 9 9 18 18 B=bool T=int32,int64,uint32,uint64
Where 9 9 20 1000 B=double T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Where 16 16 16 17 B=bool
Where 16 16 19 19 B=bool T=bool,int64
Where 16 16 0 15 B=bool T=int32,int64,uint32,uint64
Where 16 16 18 18 B=bool T=int32,int64,uint32,uint64
Where 16 16 20 1000 B=double T=bool,double,float,int16,int32,int64,string,uint16,uint32,uint64
Xor 7 7 0 19 T=bool
Xor 7 7 20 1000 T=double
com.microsoft::Attention 1 1 0 15 M=float,float16 T=float,float16
com.microsoft::Attention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::Attention 1 1 20 1000 M=string T=float,uint32
com.microsoft::Attention 1 1 16 17 T=float,float16
com.microsoft::BiasAdd 1 1 0 19 T=float,float16
com.microsoft::BiasAdd 1 1 20 1000 T=float,uint32
com.microsoft::BiasGelu 1 1 0 19 T=float,float16
com.microsoft::BiasGelu 1 1 20 1000 T=float,uint32
com.microsoft::BiasSplitGelu 1 1 0 19 T=float,float16
com.microsoft::BiasSplitGelu 1 1 20 1000 T=float,uint32
com.microsoft::ConvTransposeWithDynamicPads 1 1 0 19 T=float,float16
com.microsoft::ConvTransposeWithDynamicPads 1 1 20 1000 T=float,uint32
com.microsoft::DequantizeLinear 1 1 0 15 T1=float T2=float,float16
com.microsoft::DequantizeLinear 1 1 20 1000 T1=int16,string,uint16 T2=float,uint32
com.microsoft::DequantizeLinear 1 1 16 17 T1=int32,int8,uint8
com.microsoft::DequantizeLinear 1 1 18 19 T1=int32,int8,uint8 T2=float,float16
com.microsoft::DynamicQuantizeMatMul 1 1 19 19 T1=float
com.microsoft::DynamicQuantizeMatMul 1 1 18 18 T1=float T2=float
com.microsoft::DynamicQuantizeMatMul 1 1 20 1000 T1=float T2=int16,uint16
com.microsoft::EmbedLayerNormalization 1 1 0 19 T=float,float16
com.microsoft::EmbedLayerNormalization 1 1 20 1000 T=float,uint32
com.microsoft::FastGelu 1 1 18 19 T=float,float16
com.microsoft::FastGelu 1 1 20 1000 T=float,uint32
com.microsoft::FusedMatMul 1 1 0 19 T=float,float16
com.microsoft::FusedMatMul 1 1 20 1000 T=float,uint32
com.microsoft::FusedMatMulActivation 1 1 0 19 T=float,float16
com.microsoft::FusedMatMulActivation 1 1 20 1000 T=float,uint32
com.microsoft::Gelu 1 1 0 19 T=float,float16
com.microsoft::Gelu 1 1 20 1000 T=float,uint32
com.microsoft::GroupNorm 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::GroupNorm 1 1 20 1000 M=float,uint32 T=float,uint32
com.microsoft::GroupNorm 1 1 0 15 M=int8,uint8 T=float,float16
com.microsoft::GroupNorm 1 1 16 17 T=float,float16
com.microsoft::GroupQueryAttention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::GroupQueryAttention 1 1 20 1000 M=string T=float,uint32
com.microsoft::MatMulIntegerToFloat 1 1 20 1000 T1=int16,uint16 T2=int16,uint16 T3=float,uint32
com.microsoft::MatMulIntegerToFloat 1 1 18 19 T1=int8,uint8 T2=float,float16 T3=int8,uint8
com.microsoft::MatMulNBits 1 1 18 19 T1=float,float16 T2=int8,uint8
com.microsoft::MatMulNBits 1 1 20 1000 T1=float,uint32 T2=uint16
com.microsoft::MultiHeadAttention 1 1 0 15 M=float,float16 T=float,float16
com.microsoft::MultiHeadAttention 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::MultiHeadAttention 1 1 20 1000 M=string T=float,uint32
com.microsoft::MultiHeadAttention 1 1 16 17 T=float,float16
com.microsoft::NhwcConv 1 1 0 19 T=float,float16
com.microsoft::NhwcConv 1 1 20 1000 T=float,uint32
com.microsoft::QAttention 1 1 20 1000 T1=int16,uint16 T2=int16,uint16 T3=float,uint32 T4=string
com.microsoft::QAttention 1 1 18 19 T1=int8,uint8 T2=float,float16 T3=float,float16 T4=float,float16
com.microsoft::QLinearAdd 1 1 20 1000 T=int16,uint16
com.microsoft::QLinearAdd 1 1 0 19 T=int8,uint8
com.microsoft::QLinearAveragePool 1 1 20 1000 T=int16,uint16
com.microsoft::QLinearAveragePool 1 1 17 19 T=int8,uint8
com.microsoft::QLinearConcat 1 1 17 17 T8=float,int8,uint8 TF=float TV=bool,double,int32,string,uint16,uint64
com.microsoft::QLinearConcat 1 1 19 19 T8=float,int8,uint8 TF=float TV=float16,int16,int64,int8,string,uint16
com.microsoft::QLinearConcat 1 1 18 18 T8=float,int8,uint8 TF=float TV=int64,string,uint64
com.microsoft::QLinearConcat 1 1 20 1000 T8=int16,uint16 TF=float TV=float,int16,uint16
com.microsoft::QLinearGlobalAveragePool 1 1 20 1000 T=int16,uint16
com.microsoft::QLinearGlobalAveragePool 1 1 17 19 T=int8,uint8
com.microsoft::QLinearSigmoid 1 1 20 1000 T=int16,uint16
com.microsoft::QLinearSigmoid 1 1 0 19 T=int8,uint8
com.microsoft::QuantizeLinear 1 1 0 15 T1=float T2=float,float16
com.microsoft::QuantizeLinear 1 1 16 17 T1=float,float16,int32
com.microsoft::QuantizeLinear 1 1 18 19 T1=float,float16,int32 T2=int32,int8,uint8
com.microsoft::QuantizeLinear 1 1 20 1000 T1=float,string,uint32 T2=int16,uint16
com.microsoft::QuickGelu 1 1 0 19 T=float,float16
com.microsoft::QuickGelu 1 1 20 1000 T=float,uint32
com.microsoft::RotaryEmbedding 1 1 20 1000 M=bool T=float,uint32
com.microsoft::RotaryEmbedding 1 1 18 19 M=float,float16 T=float,float16
com.microsoft::RotaryEmbedding 1 1 16 17 T=float,float16
com.microsoft::SkipLayerNormalization 1 1 0 19 T=float,float16
com.microsoft::SkipLayerNormalization 1 1 20 1000 T=float,uint32
com.microsoft::SkipSimplifiedLayerNormalization 1 1 18 19 T=float,float16
com.microsoft::SkipSimplifiedLayerNormalization 1 1 20 1000 T=float,uint32
)"
