package store

import (
	"errors"
	"os"
	"slices"
	"testing"

	"maki/internal/jsonx"
	"maki/internal/secret"
)

// Whatever has become of the end of a log, the records before it load, and so
// does one that is appended after it.
func FuzzDamage(f *testing.F) {
	for _, damage := range []string{"", `{"half`, "\x00\x00", "\x00{}\x00\n\n", "\r\n"} {
		f.Add(damage)
	}
	s := Store{Dir: f.TempDir(), Secrets: new(secret.Set)}
	f.Fuzz(func(t *testing.T, damage string) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		log, err := s.Create(NewID(), "/")
		check(err)
		defer os.Remove(log.file.Name()) //nolint:errcheck // Only to spare the disk.
		check(errors.Join(log.Append([]byte(`"first"`)), log.write([]byte(damage)), log.Close()))

		log, err = s.Open(log.ID)
		check(err)
		defer log.Close() //nolint:errcheck // Nothing more is read.
		check(log.Append([]byte(`"last"`)))
		var records []string
		_, err = log.Scan(func(record []byte) bool {
			records = append(records, string(record))
			return jsonx.Valid(record)
		})
		check(err)
		if records[0] != `"first"` || !slices.Equal(records[len(records)-1:], []string{`"last"`}) {
			t.Errorf("got %q", records)
		}
	})
}
