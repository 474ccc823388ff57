package llm

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TimedPrefix starts a marker that asks for TimedWords in place of a script's own.
const TimedPrefix = "timed-"

// TimedWord says in its own text where it belongs and when it was sent. So its reader needs nothing else from the
// model, which may be another process.
type TimedWord struct {
	Number, Total int       // from 1, over all the replies of a script
	Called, Sent  time.Time // when the model got the request, and when it sent the word
	// Intact says that the word is as the model sent it, and is of the reader's job.
	Intact bool
}

// MaxTimedWord is more than the length of any.
const MaxTimedWord = 80

var timedWord = regexp.MustCompile(`word(\d{1,9})of(\d{1,9})_(\d{16})_(\d{1,12})_([0-9a-f]{8})`)

// Text is the word as the job with that marker gets it.
func (w TimedWord) Text(marker string) string {
	text := fmt.Sprintf("word%dof%d_%d_%d_", w.Number, w.Total, w.Sent.UnixMicro(), w.Sent.Sub(w.Called).Microseconds())
	return fmt.Sprintf("%s%08x ", text, checksum(marker, text))
}

func checksum(marker, text string) uint32 { return crc32.ChecksumIEEE([]byte(marker + text)) }

// TimedWords finds the words in a text. It also gives what follows the last, which may be the start of another.
func TimedWords(text, marker string) (words []TimedWord, rest string) {
	for {
		at := timedWord.FindStringSubmatchIndex(text)
		if at == nil {
			return words, text
		}
		number := func(group, base int) int64 {
			n, _ := strconv.ParseInt(text[at[2*group]:at[2*group+1]], base, 64) // the pattern has only digits that fit
			return n
		}
		sent := number(3, 10)
		words = append(words, TimedWord{
			Number: int(number(1, 10)), Total: int(number(2, 10)), Sent: time.UnixMicro(sent), Called: time.UnixMicro(sent - number(4, 10)),
			Intact: number(5, 16) == int64(checksum(marker, text[at[0]:at[10]])),
		})
		text = text[at[1]:]
	}
}

// countWords gives how many words the script says before the reply that follows so many tool calls, and in all.
func (s Script) countWords(turn int) (before, total int) {
	for _, step := range s {
		total += len(word.FindAllStringIndex(step.Say, -1))
		if step.Call != "" && turn > 0 {
			before, turn = total, turn-1
		}
	}
	return before, total
}

// nextTimed gives the reply's next word, as sent now.
func (r *reply) nextTimed() string {
	r.timed.Number++
	r.timed.Sent = time.Now()
	return r.timed.Text(r.cue.marker)
}

// timeWords has the reply say timed words, if the marker asks for them and the script has any left.
func (r *reply) timeWords(script Script) {
	if !strings.HasPrefix(r.cue.marker, TimedPrefix) {
		return
	}
	if before, total := script.countWords(r.cue.turn); before < total {
		r.timed = &TimedWord{Number: before, Total: total, Called: r.call.Began}
	}
}
