// A Vulkan loader that passes everything on to the real one, but for the faults that it adds.
// It keeps a copy of each shader in $MOCK_SHADER_FOLDER, if that is set.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "tests/core/backends/mocks/mocks.h"

#ifndef REAL_LOADER
#define REAL_LOADER "/usr/lib/libvulkan.so.1"
#endif

// For a program that has none of its own.
__attribute__((weak)) struct mock mock;

static void *real(const char *name) {
    return dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL), name);
}
#define REAL(name) ((PFN_##name)real(#name))

static void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties)(device, properties);
    properties->deviceType = mock.is_vulkan_discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
                                                     : VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static void get_float_controls(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    REAL(vkGetPhysicalDeviceProperties2)(device, properties);
    VkPhysicalDeviceFloatControlsProperties *controls = properties->pNext;
    controls->shaderRoundingModeRTEFloat32 &= !mock.rounds_any_way;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    if (mock_fails("vkQueueSubmit")) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    mock.jobs[0]++;
    return REAL(vkQueueSubmit)(queue, count, infos, fence);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    return mock_fails("vkAllocateMemory") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                          : REAL(vkAllocateMemory)(device, info, callbacks, memory);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkDevice *device) {
    return mock_fails("vkCreateDevice") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                        : REAL(vkCreateDevice)(physical, info, callbacks, device);
}

static VkResult create_shader(VkDevice device, const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkShaderModule *module) {
    static atomic_int count;
    const char *folder = getenv("MOCK_SHADER_FOLDER");
    if (folder != NULL) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d.spv", folder, count++);
        FILE *file = fopen(path, "wb");
        if (file == NULL) {
            return VK_ERROR_UNKNOWN;
        }
        fwrite(info->pCode, 1, info->codeSize, file);
        fclose(file);
    }
    return REAL(vkCreateShaderModule)(device, info, callbacks, module);
}

static const struct {
    const char *name;
    PFN_vkVoidFunction function;
} replacements[] = {
    {"vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)get_properties},
    {"vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)get_float_controls},
    {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
    {"vkAllocateMemory", (PFN_vkVoidFunction)allocate},
    {"vkCreateShaderModule", (PFN_vkVoidFunction)create_shader},
    {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
};

VkResult vkCreateInstance(const VkInstanceCreateInfo *pCreateInfo,
                          const VkAllocationCallbacks *pAllocator, VkInstance *pInstance) {
    return REAL(vkCreateInstance)(pCreateInfo, pAllocator, pInstance);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *pName) {
    for (size_t i = 0; i < sizeof replacements / sizeof replacements[0]; i++) {
        if (strcmp(pName, replacements[i].name) == 0) {
            return replacements[i].function;
        }
    }
    return REAL(vkGetInstanceProcAddr)(instance, pName);
}
