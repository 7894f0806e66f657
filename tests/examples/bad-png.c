/* Preloaded into examples/thumbnail, or on Windows linked into a copy of it, this stands for faults
 * in libpng. An image's width picks one. */
#ifndef _WIN32
#include <dlfcn.h>
#endif
#include <fcntl.h>
#include <png.h>
#include <string.h>

static volatile int *volatile nowhere;
static volatile int forever = 1;

__attribute__((noinline, no_sanitize("undefined"))) static void crash_in_decoder(void) {
    *nowhere = 1;
}

__attribute__((noinline)) static void hang_in_decoder(void) {
    while (forever)
        continue;
}

__attribute__((noinline)) static void escape_from_decoder(void) {
    forever = open("escaped", O_WRONLY | O_CREAT, 0600);
}

static void fail_by_width(png_imagep image) {
    if (image->width == 13)
        crash_in_decoder();
    if (image->width == 14)
        hang_in_decoder();
    if (image->width == 15)
        escape_from_decoder();
}

#ifdef _WIN32
/* NOLINTBEGIN(*-reserved-identifier,cert-*) */
__typeof__(png_image_finish_read) __real_png_image_finish_read, __wrap_png_image_finish_read;

int __wrap_png_image_finish_read(png_imagep image, png_const_colorp background, void *buffer,
                                 png_int_32 row_stride, void *colormap) {
    fail_by_width(image);
    return __real_png_image_finish_read(image, background, buffer, row_stride, colormap);
}
/* NOLINTEND(*-reserved-identifier,cert-*) */
#else
__attribute__((visibility("default"))) int
png_image_finish_read(png_imagep image, png_const_colorp background, void *buffer,
                      png_int_32 row_stride, void *colormap) {
    fail_by_width(image);
    __typeof__(png_image_finish_read) *real;
    void *symbol = dlsym(RTLD_NEXT, "png_image_finish_read");
    memcpy((void *)&real, (const void *)&symbol, sizeof symbol);
    return real(image, background, buffer, row_stride, colormap);
}
#endif
