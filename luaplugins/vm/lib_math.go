package vm

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func mathFunctions() functions {
	fns := functions{
		"clamp": mathClamp,
		"frexp": func(l *lua.LState) int {
			fraction, exponent := math.Frexp(numberArg(l, 1))
			return pushNumber(l, fraction) + pushNumber(l, exponent)
		},
		"isfinite": func(l *lua.LState) int { return push(l, lua.LBool(math.Abs(numberArg(l, 1)) <= math.MaxFloat64)) },
		"isinf":    func(l *lua.LState) int { return push(l, lua.LBool(math.IsInf(numberArg(l, 1), 0))) },
		"isnan":    func(l *lua.LState) int { return push(l, lua.LBool(math.IsNaN(numberArg(l, 1)))) },
		"ldexp":    func(l *lua.LState) int { return pushNumber(l, math.Ldexp(numberArg(l, 1), intArg(l, 2))) },
		"lerp":     mathLerp,
		"log":      mathLog,
		"map":      mathMap,
		"max":      extreme(func(a, b float64) bool { return a > b }),
		"min":      extreme(func(a, b float64) bool { return a < b }),
		"modf":     mathModf,
	}
	for name, fn := range map[string]func(float64) float64{
		"abs": math.Abs, "acos": math.Acos, "asin": math.Asin, "atan": math.Atan, "ceil": math.Ceil, "cos": math.Cos,
		"cosh": math.Cosh, "exp": math.Exp, "floor": math.Floor, "log10": log10, "round": math.Round, "sign": sign,
		"sin": math.Sin, "sinh": math.Sinh, "sqrt": math.Sqrt, "tan": math.Tan, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / (math.Pi / 180) },
		"rad": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		fns[name] = func(l *lua.LState) int { return pushNumber(l, fn(numberArg(l, 1))) }
	}
	for name, fn := range map[string]func(x, y float64) float64{"atan2": math.Atan2, "fmod": math.Mod, "pow": math.Pow} {
		fns[name] = func(l *lua.LState) int { return pushNumber(l, fn(numberArg(l, 1), numberArg(l, 2))) }
	}
	return fns
}

func sign(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return 0
}

// log10 is exact for powers of ten, as C's is and Go's is not. Code counts digits with it.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func mathLog(l *lua.LState) int {
	x := numberArg(l, 1)
	switch base := optional(l, 2, numberArg, math.E); base {
	case math.E:
		return pushNumber(l, math.Log(x))
	case 2:
		return pushNumber(l, math.Log2(x))
	case 10:
		return pushNumber(l, log10(x))
	default:
		return pushNumber(l, math.Log(x)/math.Log(base))
	}
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(l *lua.LState) int {
		best := numberArg(l, 1)
		for i := 2; i <= l.GetTop(); i++ {
			if n := numberArg(l, i); beats(n, best) {
				best = n
			}
		}
		return pushNumber(l, best)
	}
}

func mathModf(l *lua.LState) int {
	whole, fraction := math.Modf(numberArg(l, 1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return pushNumber(l, whole) + pushNumber(l, fraction)
}

func mathClamp(l *lua.LState) int {
	x, low, high := numberArg(l, 1), numberArg(l, 2), numberArg(l, 3)
	argCheck(l, low <= high, 3, "max must be greater than or equal to min")
	return pushNumber(l, min(max(x, low), high))
}

func mathLerp(l *lua.LState) int {
	from, to, t := numberArg(l, 1), numberArg(l, 2), numberArg(l, 3)
	if t == 1 {
		return pushNumber(l, to)
	}
	return pushNumber(l, from+(to-from)*t)
}

func mathMap(l *lua.LState) int {
	x, inLow, inHigh, outLow, outHigh := numberArg(l, 1), numberArg(l, 2), numberArg(l, 3), numberArg(l, 4), numberArg(l, 5)
	return pushNumber(l, outLow+(x-inLow)*(outHigh-outLow)/(inHigh-inLow))
}

// randomFunctions has a generator of its own, so that one owner's seed does not decide another's numbers.
func randomFunctions() functions {
	source := rand.NewPCG(rand.Uint64(), rand.Uint64())
	random := rand.New(source)
	return functions{
		"random": func(l *lua.LState) int {
			low, count := 1, l.GetTop()
			switch count {
			case 0:
				return pushNumber(l, random.Float64())
			case 1:
			case 2:
				low = intArg(l, 1)
			default:
				raise(l, "wrong number of arguments")
			}
			high := intArg(l, count)
			argCheck(l, low <= high, count, "interval is empty")
			return pushNumber(l, low+random.IntN(high-low+1))
		},
		"randomseed": func(l *lua.LState) int {
			source.Seed(uint64(intArg(l, 1)), 0)
			return 0
		},
	}
}
