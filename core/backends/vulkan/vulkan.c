// Finds and starts Vulkan 1.1 devices, and compiles their pipelines. They need one extension, float
// controls, without which a device may round either way.
#include "core/backends/vulkan/vulkan.h"

#include <stdlib.h>

#include "core/backends/vulkan/shaders.h"
#include "core/support/numbers.h"
#include "core/support/text.h"
#include "core/system/system.h"

static const char *const float_controls_extension = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;

static const struct gpu_status status_texts[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, "out of memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, "out of GPU memory"},
    {VK_ERROR_INITIALIZATION_FAILED, "the driver could not start"},
    {VK_ERROR_DEVICE_LOST, "the GPU was lost"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, "no driver offers Vulkan 1.1"},
    {0, NULL},
};

bool vulkan_check(const char *function, VkResult result, struct error *error) {
    return gpu_check_status(status_texts, function, result, error);
}

static void release_instance(void *resource) {
    const struct vulkan_library *library = resource;
    library->vkDestroyInstance(library->instance, NULL);
}

static bool load_library(struct context *context, struct vulkan_library *library) {
    void *handle = gpu_open_library(context, VULKAN_LIBRARY);
    if (handle == NULL) {
        return false;
    }
    PFN_vkGetInstanceProcAddr look_up = system_find_function(handle, "vkGetInstanceProcAddr");
    PFN_vkCreateInstance create = system_find_function(handle, "vkCreateInstance");
    if (look_up == NULL || create == NULL) {
        return fail(context->error, FAULT_SYSTEM, VULKAN_LIBRARY " is not a Vulkan loader");
    }
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "Ingot", .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    if (!vulkan_check("vkCreateInstance", create(&info, NULL, &library->instance),
                      context->error)) {
        return false;
    }
    // A loader that makes a Vulkan 1.1 instance has all of these.
#define LOAD_FUNCTION(name) library->name = (PFN_##name)look_up(library->instance, #name);
    EACH_VULKAN_FUNCTION(LOAD_FUNCTION)
    arena_defer(context->arena, release_instance, library);
    return true;
}

static void release_gpu(void *resource) {
    struct vulkan_gpu *gpu = resource;
    const struct vulkan_library *library = gpu->library;
    if (gpu->device == VK_NULL_HANDLE) {
        return;
    }
    for (int id = 0; id < TYPE_ID_END; id++) {
        for (int direction = 0; direction < DIRECTION_END; direction++) {
            library->vkDestroyPipeline(gpu->device, gpu->pipelines[id][direction], NULL);
        }
    }
    library->vkDestroyPipelineLayout(gpu->device, gpu->pipeline_layout, NULL);
    library->vkDestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
    library->vkDestroyDevice(gpu->device, NULL);
}

// Prefers a family that draws nothing, so that the desktop does not wait for us.
static void choose_family(struct vulkan_gpu *gpu) {
    VkQueueFamilyProperties families[16];
    uint32_t count = COUNT_OF(families);
    gpu->library->vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFlags flags = families[i].queueFlags;
        if ((flags & VK_QUEUE_COMPUTE_BIT) != 0 &&
            (gpu->channel_count == 0 || (flags & VK_QUEUE_GRAPHICS_BIT) == 0)) {
            uint32_t queues = families[i].queueCount;
            gpu->family = i;
            gpu->channel_count = MIN(queues, VULKAN_MOST_CHANNELS);
        }
    }
}

static enum gpu_class class_of(VkPhysicalDeviceType type) {
    if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        return GPU_SOFTWARE;
    }
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? GPU_DISCRETE : GPU_INTEGRATED;
}

static bool has_float_controls(struct arena *arena, const struct vulkan_gpu *gpu) {
    uint32_t count = 0;
    gpu->library->vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, NULL);
    VkExtensionProperties *extensions = arena_new(arena, VkExtensionProperties, count);
    gpu->library->vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, extensions);
    for (uint32_t i = 0; i < count; i++) {
        if (equals(extensions[i].extensionName, float_controls_extension)) {
            return true;
        }
    }
    return false;
}

// All false for a device that does not say.
static VkPhysicalDeviceFloatControlsProperties float_controls_of(struct arena *arena,
                                                                 const struct vulkan_gpu *gpu) {
    VkPhysicalDeviceFloatControlsProperties controls = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &controls};
    if (has_float_controls(arena, gpu)) {
        gpu->library->vkGetPhysicalDeviceProperties2(gpu->physical, &all);
    }
    return controls;
}

// Passes over a device that cannot run the kernels.
static void add_gpu(struct arena *arena, const struct vulkan_library *library,
                    VkPhysicalDevice physical, struct gpu_list *list) {
    struct vulkan_gpu *gpu = arena_new(arena, struct vulkan_gpu, 1);
    gpu->library = library;
    gpu->physical = physical;
    choose_family(gpu);
    VkPhysicalDeviceProperties properties;
    library->vkGetPhysicalDeviceProperties(physical, &properties);
    VkPhysicalDeviceFloatControlsProperties controls = {0};
    if (properties.apiVersion >= VK_API_VERSION_1_1) {
        controls = float_controls_of(arena, gpu);
    }
    gpu->keeps_special_values = controls.shaderSignedZeroInfNanPreserveFloat32;
    if (gpu->channel_count == 0 || !controls.shaderRoundingModeRTEFloat32) {
        list->unfit_model = arena_string(arena, properties.deviceName);
        return;
    }
    gpu_add(arena, list, &gpu->gpu, &vulkan_driver, properties.deviceName,
            class_of(properties.deviceType));
    arena_defer(arena, release_gpu, gpu);
}

static bool find(struct context *context, struct gpu_list *list) {
    struct vulkan_library *library = arena_new(context->arena, struct vulkan_library, 1);
    uint32_t count = 0;
    if (!load_library(context, library) ||
        !VULKAN_CALL(library, context->error, vkEnumeratePhysicalDevices, library->instance, &count,
                     NULL)) {
        return false;
    }
    VkPhysicalDevice *devices = arena_new(context->arena, VkPhysicalDevice, count);
    if (!VULKAN_CALL(library, context->error, vkEnumeratePhysicalDevices, library->instance, &count,
                     devices)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        add_gpu(context->arena, library, devices[i], list);
    }
    return true;
}

static bool create_layouts(struct vulkan_gpu *gpu, struct error *error) {
    VkDescriptorSetLayoutBinding bindings[VULKAN_BINDINGS];
    for (uint32_t i = 0; i < VULKAN_BINDINGS; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = VULKAN_BINDINGS, .pBindings = bindings};
    _Static_assert(sizeof(struct sweep_launch) >= sizeof(struct gpu_launch), "take the larger");
    VkPushConstantRange launch = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct sweep_launch)};
    VkPipelineLayoutCreateInfo pipeline = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .setLayoutCount = 1, .pSetLayouts = &gpu->set_layout,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &launch};
    return VULKAN_CALL(gpu->library, error, vkCreateDescriptorSetLayout, gpu->device, &set, NULL,
                       &gpu->set_layout) &&
           VULKAN_CALL(gpu->library, error, vkCreatePipelineLayout, gpu->device, &pipeline, NULL,
                       &gpu->pipeline_layout);
}

static bool start(struct gpu *base, struct error *error) {
    struct vulkan_gpu *gpu = (struct vulkan_gpu *)base;
    const float priorities[VULKAN_MOST_CHANNELS] = {0};
    VkDeviceQueueCreateInfo queues = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = gpu->family,
        .queueCount = gpu->channel_count, .pQueuePriorities = priorities};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues, .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = &float_controls_extension};
    if (!VULKAN_CALL(gpu->library, error, vkCreateDevice, gpu->physical, &info, NULL,
                     &gpu->device)) {
        gpu->device = VK_NULL_HANDLE;
        return false;
    }
    for (uint32_t i = 0; i < gpu->channel_count; i++) {
        gpu->library->vkGetDeviceQueue(gpu->device, gpu->family, i, &gpu->channels[i].queue);
        pthread_mutex_init(&gpu->channels[i].lock, NULL);
    }
    return create_layouts(gpu, error);
}

static bool create_module(struct vulkan_gpu *gpu, const struct type *type, enum direction direction,
                          VkShaderModule *module, struct error *error) {
    size_t word_count = 0;
    uint32_t *words = shader_exact(type, direction, gpu->keeps_special_values, &word_count);
    if (words == NULL) {
        return fail(error, FAULT_SYSTEM, "out of memory");
    }
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = word_count * sizeof *words, .pCode = words};
    bool ok =
        VULKAN_CALL(gpu->library, error, vkCreateShaderModule, gpu->device, &info, NULL, module);
    free(words);
    return ok;
}

static void *compile(struct gpu *base, const struct type *type, enum direction direction,
                     struct error *error) {
    struct vulkan_gpu *gpu = (struct vulkan_gpu *)base;
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
        .layout = gpu->pipeline_layout,
    };
    if (!create_module(gpu, type, direction, &info.stage.module, error)) {
        return NULL;
    }
    VkPipeline *pipeline = &gpu->pipelines[type->id][direction];
    bool ok = VULKAN_CALL(gpu->library, error, vkCreateComputePipelines, gpu->device,
                          VK_NULL_HANDLE, 1, &info, NULL, pipeline);
    gpu->library->vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
    return ok ? pipeline : NULL;
}

const struct gpu_driver vulkan_driver = {
    "vulkan",           find,       start,       compile, vulkan_open_queue,
    vulkan_close_queue, vulkan_run, vulkan_sweep};
