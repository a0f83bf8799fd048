package providers

import "encoding/base64"

// ImageOf returns data as an image, or nil unless it is one that models take.
func ImageOf(data []byte) *Image {
	mediaType := ImageType(data)
	if mediaType == "" || len(data) > MaxImageBytes {
		return nil
	}
	return &Image{MediaType: mediaType, Data: base64.StdEncoding.EncodeToString(data)}
}
