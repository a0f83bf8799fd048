package luaplugins

import "slices"

// valueOr returns an optional value, or its default.
func valueOr[T any](optional *T, otherwise T) T {
	if optional == nil {
		return otherwise
	}
	return *optional
}

func mapped[From, To any](list []From, change func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = change(item)
	}
	return out
}

func nonEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// replaced puts an item at the end of a list, in place of any that is the same.
func replaced[T any](list []T, item T, same func(T) bool) []T {
	return append(slices.DeleteFunc(slices.Clone(list), same), item)
}
