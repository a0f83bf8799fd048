package vm

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func mathFunctions() functions {
	fns := functions{
		"clamp": mathClamp,
		"frexp": func(L *lua.LState) int {
			fraction, exponent := math.Frexp(numberArg(L, 1))
			return pushNumber(L, fraction) + pushNumber(L, exponent)
		},
		"isfinite": func(L *lua.LState) int { return push(L, lua.LBool(math.Abs(numberArg(L, 1)) <= math.MaxFloat64)) },
		"isinf":    func(L *lua.LState) int { return push(L, lua.LBool(math.IsInf(numberArg(L, 1), 0))) },
		"isnan":    func(L *lua.LState) int { return push(L, lua.LBool(math.IsNaN(numberArg(L, 1)))) },
		"ldexp":    func(L *lua.LState) int { return pushNumber(L, math.Ldexp(numberArg(L, 1), intArg(L, 2))) },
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
		fns[name] = func(L *lua.LState) int { return pushNumber(L, fn(numberArg(L, 1))) }
	}
	for name, fn := range map[string]func(x, y float64) float64{"atan2": math.Atan2, "fmod": math.Mod, "pow": math.Pow} {
		fns[name] = func(L *lua.LState) int { return pushNumber(L, fn(numberArg(L, 1), numberArg(L, 2))) }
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

func mathLog(L *lua.LState) int {
	x := numberArg(L, 1)
	switch base := optional(L, 2, numberArg, math.E); base {
	case math.E:
		return pushNumber(L, math.Log(x))
	case 2:
		return pushNumber(L, math.Log2(x))
	case 10:
		return pushNumber(L, log10(x))
	default:
		return pushNumber(L, math.Log(x)/math.Log(base))
	}
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(L *lua.LState) int {
		best := numberArg(L, 1)
		for i := 2; i <= L.GetTop(); i++ {
			if n := numberArg(L, i); beats(n, best) {
				best = n
			}
		}
		return pushNumber(L, best)
	}
}

func mathModf(L *lua.LState) int {
	whole, fraction := math.Modf(numberArg(L, 1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return pushNumber(L, whole) + pushNumber(L, fraction)
}

func mathClamp(L *lua.LState) int {
	x, low, high := numberArg(L, 1), numberArg(L, 2), numberArg(L, 3)
	argCheck(L, low <= high, 3, "max must be greater than or equal to min")
	return pushNumber(L, min(max(x, low), high))
}

func mathLerp(L *lua.LState) int {
	from, to, t := numberArg(L, 1), numberArg(L, 2), numberArg(L, 3)
	if t == 1 {
		return pushNumber(L, to)
	}
	return pushNumber(L, from+(to-from)*t)
}

func mathMap(L *lua.LState) int {
	x, inLow, inHigh, outLow, outHigh := numberArg(L, 1), numberArg(L, 2), numberArg(L, 3), numberArg(L, 4), numberArg(L, 5)
	return pushNumber(L, outLow+(x-inLow)*(outHigh-outLow)/(inHigh-inLow))
}

// randomFunctions has a generator of its own, so that one owner's seed does not decide another's numbers.
func randomFunctions() functions {
	source := rand.NewPCG(rand.Uint64(), rand.Uint64())
	random := rand.New(source)
	return functions{
		"random": func(L *lua.LState) int {
			low, count := 1, L.GetTop()
			switch count {
			case 0:
				return pushNumber(L, random.Float64())
			case 1:
			case 2:
				low = intArg(L, 1)
			default:
				raise(L, "wrong number of arguments")
			}
			high := intArg(L, count)
			argCheck(L, low <= high, count, "interval is empty")
			return pushNumber(L, low+random.IntN(high-low+1))
		},
		"randomseed": func(L *lua.LState) int {
			source.Seed(uint64(intArg(L, 1)), 0)
			return 0
		},
	}
}
