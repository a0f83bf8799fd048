package text

import "strings"

// Nearest returns the name that a word most likely misspells, or "" if none is close.
func Nearest(word string, names []string) (nearest string) {
	word = strings.ToLower(Head(word, 100))
	least := 2 + len(word)/3
	for _, name := range names {
		d := distance(word, strings.ToLower(name))
		if len(word) > 3 && strings.Contains(name, word) {
			d = min(d, 2)
		}
		if d < least {
			least, nearest = d, name
		}
	}
	return nearest
}

// distance counts the bytes to insert, delete or replace that make b of a.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
