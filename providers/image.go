package providers

import (
	"encoding/base64"
	"net/http"
	"slices"
)

// ImageOf returns data as an image, or nil unless it is one that models take.
func ImageOf(data []byte) *Image {
	mediaType := ImageType(data)
	if mediaType == "" || len(data) > MaxImageBytes {
		return nil
	}
	return NewImage(mediaType, data)
}

// NewImage encodes data, whose type and size the caller has checked.
func NewImage(mediaType string, data []byte) *Image {
	return &Image{MediaType: mediaType, Data: base64.StdEncoding.EncodeToString(data)}
}

// MaxImageBytes is the size of the largest image that every wire takes: 5 MiB
// once in base64. A larger one in the history would fail every later request.
const MaxImageBytes = 5 << 20 / 4 * 3

// ImageTypes are the media types that models can see.
var ImageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// ImageType returns which of ImageTypes data is, or "".
func ImageType(data []byte) string {
	if mediaType := http.DetectContentType(data); slices.Contains(ImageTypes, mediaType) {
		return mediaType
	}
	return ""
}

// Image is a picture, encoded in base64 as every wire wants it.
type Image struct {
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}
