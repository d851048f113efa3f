/* A USB webcam for FFmpeg's real V4L2 code, loaded with LD_PRELOAD.
 *
 * $WEBCAM is a folder. In it, `dev/video0` films and `dev/video1` is its metadata node, and
 * `frame.jpg` is what it sees. While `unplugged` exists it is gone; while `silent` exists it gives
 * no frame; while `stuck` exists a read does not return. It writes its mode to `mode`.
 * With `strict`, it refuses a size that it lacks, and with `raw` it has no MJPEG.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FAIL(code) return errno = code, -1
enum { BUFFERS = 8, BUFFER_BYTES = 1 << 22, NODES = 1024 };

static const struct { unsigned width, height, raw_rate; } SIZES[] = {
    {640, 480, 30}, {1280, 720, 10}, {1920, 1080, 5}};

static struct node {
    char number, is_queued[BUFFERS];
    struct v4l2_pix_format format;
    struct v4l2_fract interval;
    double due;
} nodes[NODES];

static const char *place(const char *name) {
    static __thread char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("WEBCAM"), name);
    return path;
}

static int is(const char *state) { return access(place(state), F_OK) == 0; }

static const char *moved(const char *path) {
    if (strncmp(path, "/dev/video", 10)) return path;
    return is("unplugged") ? "/dev/null/absent" : place(path + 1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int file = REAL(open64)(moved(path), flags, va_arg(rest, int));
    va_end(rest);
    if (file >= 0 && file < NODES)
        nodes[file] = (struct node){.number = strncmp(path, "/dev/video", 10) ? 0 : path[10],
                                    .format = {640, 480, V4L2_PIX_FMT_YUYV}, .interval = {1, 30}};
    return file;
}

int close(int file) {
    if (file >= 0 && file < NODES) nodes[file].number = 0;
    return syscall(SYS_close, file);
}

int stat64(const char *path, struct stat64 *status) { return REAL(stat64)(moved(path), status); }

DIR *opendir(const char *path) { return REAL(opendir)(strcmp(path, "/dev") ? path : place("dev")); }

static int set_format(struct node *node, struct v4l2_pix_format *format) {
    int size = 0;
    while (size < 2 && SIZES[size].width < format->width) size++;
    if (is("strict") && SIZES[size].width != format->width) FAIL(EINVAL);
    if (format->pixelformat != V4L2_PIX_FMT_MJPEG || is("raw")) format->pixelformat = V4L2_PIX_FMT_YUYV;
    format->width = SIZES[size].width, format->height = SIZES[size].height;
    node->format = *format;
    node->interval.denominator = format->pixelformat == V4L2_PIX_FMT_MJPEG ? 30 : SIZES[size].raw_rate;
    return 0;
}

static int dequeue(int file, struct node *node, struct v4l2_buffer *buffer) {
    while (is("stuck")) usleep(10000);
    while (is("silent") || now() < node->due) {
        if (fcntl(file, F_GETFL) & O_NONBLOCK) FAIL(EAGAIN);
        usleep(1000);
    }
    node->due = now() + 1.0 / node->interval.denominator;
    char *queued = memchr(node->is_queued, 1, BUFFERS), *pixels = malloc(BUFFER_BYTES);
    *queued = 0, buffer->index = queued - node->is_queued;
    if (node->format.pixelformat == V4L2_PIX_FMT_MJPEG) {
        FILE *picture = fopen(place("frame.jpg"), "rb");
        buffer->bytesused = fread(pixels, 1, BUFFER_BYTES, picture);
        fclose(picture);
    } else {
        memset(pixels, 128, buffer->bytesused = 2 * node->format.width * node->format.height);
    }
    int written = pwrite(file, pixels, buffer->bytesused, buffer->index * BUFFER_BYTES);
    free(pixels);
    double time = now();
    buffer->timestamp = (struct timeval){time, (time - (long)time) * 1e6};
    return written < 0 ? -1 : 0;
}

static int start(struct node *node) {
    FILE *mode = fopen(place("mode"), "w");
    fprintf(mode, "%.4s %ux%u %u", (char *)&node->format.pixelformat, node->format.width,
            node->format.height, node->interval.denominator);
    return fclose(mode);
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *data = va_arg(rest, void *);
    va_end(rest);
    if (file < 0 || file >= NODES || !nodes[file].number) return syscall(SYS_ioctl, file, request, data);
    struct node *node = &nodes[file];
    struct v4l2_buffer *buffer = data;
    if (is("unplugged")) FAIL(ENODEV);
    if ((unsigned)request == VIDIOC_QUERYCAP) {
        *(struct v4l2_capability *)data = (struct v4l2_capability){
            .card = "HD Webcam", .capabilities = 0x84a00001,
            .device_caps = node->number == '0' ? 0x04200001 : 0x04a00000};
        return 0;
    }
    if (node->number != '0') FAIL(ENOTTY);
    switch ((unsigned)request) {
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *format = data;
        if (format->index > !is("raw")) FAIL(EINVAL);
        format->pixelformat = format->index ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
        return 0;
    }
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *size = data;
        if (size->index > 2) FAIL(EINVAL);
        size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        size->discrete.width = SIZES[size->index].width;
        size->discrete.height = SIZES[size->index].height;
        return 0;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *interval = data;
        if (interval->index) FAIL(EINVAL);
        unsigned raw_rate = SIZES[interval->width / 640 - 1].raw_rate;
        interval->type = V4L2_FRMIVAL_TYPE_DISCRETE;
        interval->discrete = (struct v4l2_fract){1, interval->pixel_format == V4L2_PIX_FMT_MJPEG ? 30 : raw_rate};
        return 0;
    }
    case VIDIOC_G_FMT: ((struct v4l2_format *)data)->fmt.pix = node->format; return 0;
    case VIDIOC_S_FMT: return set_format(node, &((struct v4l2_format *)data)->fmt.pix);
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        ((struct v4l2_streamparm *)data)->parm.capture = (struct v4l2_captureparm){
            .capability = V4L2_CAP_TIMEPERFRAME, .timeperframe = node->interval};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)data)->count = BUFFERS;
        return ftruncate(file, BUFFERS * BUFFER_BYTES);
    case VIDIOC_QUERYBUF:
        buffer->length = BUFFER_BYTES, buffer->m.offset = buffer->index * BUFFER_BYTES;
        return 0;
    case VIDIOC_QBUF: node->is_queued[buffer->index] = 1; return 0;
    case VIDIOC_DQBUF: return dequeue(file, node, buffer);
    case VIDIOC_STREAMON: return start(node);
    case VIDIOC_G_INPUT: *(int *)data = 0; return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMOFF: return 0;
    default: FAIL(ENOTTY);
    }
}
